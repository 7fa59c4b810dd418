#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include "mysql/catalog/server.h"
#include "mysql/client/connection.h"
#include "mysql/log/log_server.h"

namespace tailrace::mysql {

// Answers the log reader's requests from a real server. Its arguments must outlive it.
class LiveServer final : public LogServer {
 public:
  LiveServer(Connection& catalog, const Server& server, const CodecContext& codec,
             std::optional<std::uint32_t> server_id, std::stop_token stop)
      : catalog_(catalog), server_(server), codec_(codec), server_id_(server_id), stop_(std::move(stop)) {}

  const std::string& identity() const override { return catalog_.server(); }
  CodecContext codec() override { return codec_; }

  std::unique_ptr<Dump> follow(const LogPosition& from) override;
  std::unique_ptr<Dump> read_again(const FilePlace& from) override;
  std::vector<FilePlace> files() override { return load_log_files(catalog_); }
  FilePlace log_end() override { return load_log_status(catalog_, server_).end.place; }

  std::string normal_name(std::string name) override;
  std::optional<CatalogTable> table(const TableName& name) override;
  ForeignKeys foreign_keys(const TableName& name) override;
  ColumnNames column_names(const TableName& name) override;
  bool denies(const TableName& name) override;
  bool denies_column(const TableName& name, const std::string& column) override;

 private:
  Connection& catalog_;
  const Server& server_;
  CodecContext codec_;
  std::optional<std::uint32_t> server_id_;
  std::stop_token stop_;
};

}  // namespace tailrace::mysql
