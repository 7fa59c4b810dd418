#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include "connector/source.h"
#include "mysql/codec/source_info.h"
#include "mysql/snapshot/consistent_read.h"
#include "mysql/snapshot/row_sql.h"
#include "mysql/snapshot/session_pool.h"

namespace tailrace::mysql {

class MysqlSnapshot final : public Snapshot {
 public:
  // `tables` are those that may be read, each with its key so far.
  MysqlSnapshot(const Connection& sibling, const Server& server,
                const std::map<TableName, ColumnNames>& tables, const CodecContext& context,
                std::size_t workers, const FindWritten& find_written, std::stop_token stop);

  Position position() const override { return position_.stored(); }
  Table describe(const TableName& table) override;
  std::vector<KeyCursor> split(const TableName& table, std::size_t ranges_max) override;
  std::unique_ptr<RangeReader> open_reader() override;
  void watch() override;
  Change blank_read() const override { return blank_; }

 private:
  class Reader;

  const KeyedTable& find(const TableName& table) const;
  // Takes the table's metadata lock for the session, and proves that it is the table of the position.
  void hold(Connection& session, const KeyedTable& table);
  // Under control_mutex_.
  void check_unchanged(const KeyedTable& table);

  std::stop_token stop_;
  std::mutex control_mutex_;
  std::unique_ptr<Connection> control_;
  std::unique_ptr<Connection> sentry_;
  std::map<TableName, KeyedTable> tables_;
  LogPosition position_;
  std::optional<SessionPool> sessions_;
  std::array<Value, origin_count> origin_;
  Change blank_;
  Clock::time_point watched_at_;
};

}  // namespace tailrace::mysql
