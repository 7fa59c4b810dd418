#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.h"
#include "connector/source.h"

namespace tailrace::fake {

// Called at each step that could fail on a real server. It may throw.
using Hazard = std::function<void()>;

// Every write has a version of its own.
struct Write {
  std::int64_t key = 0;
  std::int64_t version = 0;
  bool removes = false;
};

using Rows = std::map<std::int64_t, std::int64_t>;

// One table `t (id, version)`. A position is the number of transactions before it.
struct Database {
  std::vector<std::vector<Write>> log;
  std::size_t visible = 0;       // Each snapshot sees one more transaction, as if writers were at work.
  std::size_t acknowledged = 0;  // The log before it is gone.
  Hazard hazard = [] {};
  TablePtr table = std::make_shared<const TableSchema>(TableSchema{
      "db", {"s", "t"}, "1", {{"id", {TypeKind::int64}, false}, {"version", {TypeKind::int64}}}, {0}});

  Rows rows_at(std::size_t position) const {
    Rows rows;
    for (std::size_t i = 0; i < position; ++i) {
      for (const Write& write : log[i]) {
        if (write.removes) {
          rows.erase(write.key);
        } else {
          rows[write.key] = write.version;
        }
      }
    }
    return rows;
  }
};

inline Position position_at(std::size_t count) {
  return {std::to_string(count)};
}

class RowHolder {
 public:
  const Change* hold(const Database& database, Operation operation, const Write& write) {
    values_ = {Value::of_integer(write.key), Value::of_integer(write.version)};
    change_ = {.operation = operation, .table = database.table};
    (operation == Operation::remove ? change_.before : change_.after) = values_;
    return &change_;
  }

  Change& change() { return change_; }
  std::int64_t key() const { return values_[0].integer(); }

 private:
  std::vector<Value> values_;
  Change change_;
};

class Log final : public LogReader {
 public:
  Log(Database& database, std::size_t from, std::optional<std::size_t> until)
      : database_(database), position_(from), until_(until) {
    if (from < database.acknowledged) throw Failure("the log is gone");
  }

  LogEvent next(Milliseconds wait) override {
    database_.hazard();
    if (!open_) {
      if (until_ && position_ >= *until_) return {LogEvent::Kind::finished};
      if (position_ == database_.log.size()) {
        std::this_thread::sleep_for(std::min(wait, Milliseconds(1)));
        return {LogEvent::Kind::quiet};
      }
      open_ = true;
      taken_ = 0;
      return {LogEvent::Kind::begin};
    }
    if (taken_ == database_.log[position_].size()) {
      open_ = false;
      ++position_;
      return {LogEvent::Kind::commit};
    }
    const Write& write = database_.log[position_][taken_];
    row_.hold(database_, write.removes ? Operation::remove : Operation::update, write);
    row_.change().ordinal = taken_++;
    return {LogEvent::Kind::change, &row_.change()};
  }

  Position position() const override { return position_at(position_); }
  bool has_reached(const Position& position) const override { return position_ >= std::stoul(position.text); }
  std::string transaction_id() const override { return std::to_string(position_); }
  std::string transaction_label() const override { return transaction_id(); }
  void acknowledge(const Position& position) override { database_.acknowledged = std::stoul(position.text); }
  void keep_alive() override {}

 private:
  Database& database_;
  std::size_t position_;
  std::optional<std::size_t> until_;
  bool open_ = false;
  std::size_t taken_ = 0;
  RowHolder row_;
};

class Ranges final : public RangeReader {
 public:
  Ranges(const Database& database, const Rows& rows) : database_(database), rows_(rows) {}

  void start(const TableName&, const KeyRange& range) override {
    at_ = range.after.empty() ? rows_.begin() : rows_.upper_bound(std::stoll(range.after[0]));
    end_ = range.through.empty() ? rows_.end() : rows_.upper_bound(std::stoll(range.through[0]));
  }

  const Change* next() override {
    database_.hazard();
    if (at_ == end_) return nullptr;
    const auto [key, version] = *at_++;
    return row_.hold(database_, Operation::read, {key, version});
  }

  KeyCursor cursor() const override { return {std::to_string(row_.key())}; }

 private:
  const Database& database_;
  const Rows& rows_;
  Rows::const_iterator at_;
  Rows::const_iterator end_;
  RowHolder row_;
};

class Frozen final : public Snapshot {
 public:
  explicit Frozen(const Database& database)
      : database_(database), position_(database.visible), rows_(database.rows_at(position_)) {}

  Position position() const override { return position_at(position_); }
  Table describe(const TableName&) override { return {database_.table, "by id", rows_.size()}; }
  std::vector<KeyCursor> split(const TableName&, std::size_t) override { return {{"30"}, {"31"}, {"70"}}; }
  std::unique_ptr<RangeReader> open_reader() override { return std::make_unique<Ranges>(database_, rows_); }
  void watch() override {}
  Change blank_read() const override { return {}; }

 private:
  const Database& database_;
  std::size_t position_;
  Rows rows_;
};

// The catalog never changes, and so no table is read but by a snapshot.
class StillCatalog final : public TableWatch {
 public:
  std::optional<std::vector<TablePtr>> look(const TableStates&) override { return std::nullopt; }
  void capture() override {}
};

class Session final : public Source {
 public:
  explicit Session(Database& database) : database_(database) {}

  std::vector<TablePtr> discover(const State&) override { return {database_.table}; }
  void attach(Checkpoint&, const std::function<void()>& save) override { save(); }

  std::unique_ptr<Snapshot> open_snapshot() override {
    database_.visible = std::min(database_.visible + 1, database_.log.size());
    return std::make_unique<Frozen>(database_);
  }

  std::unique_ptr<TableReader> open_table_reader() override { throw Failure("no job was expected"); }
  std::unique_ptr<TableWatch> watch_tables() override { return std::make_unique<StillCatalog>(); }
  Position begin_log() override { return position_at(database_.visible); }
  Position log_end() override { return position_at(database_.log.size()); }

  std::unique_ptr<LogReader> open_log(const Position& from, const std::optional<Position>& until) override {
    return std::make_unique<Log>(database_, std::stoul(from.text),
                                 until ? std::optional(std::stoul(until->text)) : std::nullopt);
  }

 private:
  Database& database_;
};

class DatabaseConnector final : public SourceConnector {
 public:
  Database database;
  Hazard on_connect = [] {};

  const SourceInfo& info() const override { return info_; }

  std::unique_ptr<Source> connect(std::stop_token) override {
    on_connect();
    return std::make_unique<Session>(database);
  }

  std::unique_ptr<TableReader> open_table_reader(const State&, std::stop_token) override { return nullptr; }
  bool is_at_or_past(const Position& a, const Position& b) const override {
    return std::stoul(a.text) >= std::stoul(b.text);
  }
  SourceReport check(const State*, const std::stop_token&) override { return {}; }
  SourceLag lag(const Checkpoint&, const std::stop_token&) override { return {}; }
  std::vector<std::string> drop(const Checkpoint&, const std::stop_token&) override { return {}; }

 private:
  SourceInfo info_{"fake", "fake.Source"};
};

}  // namespace tailrace::fake
