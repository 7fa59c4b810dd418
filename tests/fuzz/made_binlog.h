#pragma once

#include "mysql/log/log_server.h"
#include "support.h"

namespace tailrace::fuzz {

// A server with an empty catalog, whose binlog has an event for each piece of an input: a type, a form and a
// body. It adds what a fuzzer cannot guess: sizes, offsets, checksums and compression.
class MadeBinlog final : public mysql::LogServer {
 public:
  enum Form : std::uint8_t {
    raw = 1,       // The body is the whole event.
    packed = 2,    // It goes into a compressed transaction, with its packed neighbours.
    deflated = 4,  // What follows |z| in the body is compressed as MariaDB does it.
    // The higher bits are the event's flags.
  };

  MadeBinlog(Input& input, bool mariadb);

  const mysql::FilePlace& start() const { return start_; }
  // Whether reading again from a transaction's place is sure to give that transaction.
  bool is_addressable() const { return addressable_; }

  const std::string& identity() const override { return identity_; }
  mysql::CodecContext codec() override { return codec_context(mariadb_); }
  std::unique_ptr<mysql::Dump> follow(const mysql::LogPosition&) override { return read_again(start_); }
  std::unique_ptr<mysql::Dump> read_again(const mysql::FilePlace& from) override;
  std::vector<mysql::FilePlace> files() override { return {end_}; }
  std::string normal_name(std::string name) override { return name; }
  std::optional<mysql::CatalogTable> table(const TableName&) override { return std::nullopt; }
  bool denies(const TableName& name) override { return name.table == "denied"; }

 private:
  void add(unsigned type, unsigned flags, std::string_view body);
  void add_packed(std::string& events);

  bool mariadb_;
  bool addressable_ = true;
  std::string identity_ = "here";
  mysql::FilePlace start_{"b.000001", mysql::first_event_offset};
  mysql::FilePlace end_ = start_;
  std::vector<std::pair<std::uint64_t, std::string>> events_;  // With their offsets.
};

}  // namespace tailrace::fuzz
