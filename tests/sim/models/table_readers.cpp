// The two ways to read a table's rows: a snapshot, and the reader that jobs and `verify` use.

#include <algorithm>
#include <limits>

#include "sim/models/session.h"

namespace tailrace::sim {
namespace {

constexpr const char* order_of_keys = "by id";

KeyCursor cursor_at(std::int64_t place) {
  return {std::to_string(place)};
}

bool is_within(const KeyRange& range, std::int64_t place) {
  return (range.after.empty() || place > std::stoll(range.after.front())) &&
         (range.through.empty() || place <= std::stoll(range.through.front()));
}

TableDescription description_of(const Database& database, const Definition& definition, const Rows& rows) {
  return {std::make_shared<const TableSchema>(schema_of(database, definition)), order_of_keys, rows.size()};
}

// Hands out the rows of one query.
class RowFeed {
 public:
  void start(DefinitionPtr definition, TablePtr schema, std::vector<StoredRow> rows) {
    definition_ = std::move(definition);
    schema_ = std::move(schema);
    rows_ = std::move(rows);
    taken_ = 0;
  }

  Change* next(std::int64_t time_us) {
    return taken_ == rows_.size() ? nullptr : &builder_.read(schema_, *definition_, rows_[taken_++], time_us);
  }

  const StoredRow& last() const { return rows_.at(taken_ - 1); }

 private:
  DefinitionPtr definition_;
  TablePtr schema_;
  std::vector<StoredRow> rows_;
  std::size_t taken_ = 0;
  ChangeBuilder builder_;
};

// It holds every logged transaction, also those that other reads do not show yet.
class ModelSnapshot final : public Snapshot {
 public:
  ModelSnapshot(Connection connection, const Session& session) : connection_(std::move(connection)) {
    Database& database = connection_.database;
    connection_.query("source.open-snapshot", [&] {
      for (const auto& [name, id] : session.discovered) {
        const Database::Table* const table = database.find(name);
        if (table == nullptr || table->definition->id != id) continue;
        if (table->exclusive_holder != 0 && database.style == Database::Style::mysql)
          throw SnapshotUnavailable(name.dotted() + " is locked");
        tables_[name] = {table->definition, table->logged};
      }
      position_ = database.log().size();
      time_us_ = connection_.runtime.wall_time_ns() / 1000;
    });
    blank_ = &blank_builder_.blank(Operation::read, nullptr, 0, time_us_);
  }

  Position position() const override { return position_at(position_); }

  Table describe(const TableName& table) override {
    return connection_.query("snapshot.describe", [&] {
      const Copy& copy = copy_of(table);
      return description_of(connection_.database, *copy.definition, copy.rows);
    });
  }

  std::vector<KeyCursor> split(const TableName& table, std::size_t ranges_max) override {
    return connection_.query("snapshot.split", [&] {
      const Rows& rows = copy_of(table).rows;
      const std::size_t rows_per_range = std::max<std::size_t>(rows.size() / ranges_max + 1, 4);
      std::vector<KeyCursor> cuts;
      std::size_t count = 0;
      for (const auto& [key, row] : rows) {
        if (++count % rows_per_range == 0) cuts.push_back(cursor_at(key));
      }
      return cuts;
    });
  }

  std::unique_ptr<RangeReader> open_reader() override { return std::make_unique<Reader>(*this); }
  void watch() override { connection_.hazards.pass("snapshot.watch", connection_.stop); }
  Change blank_read() const override { return *blank_; }

 private:
  struct Copy {
    DefinitionPtr definition;
    Rows rows;
  };

  class Reader final : public RangeReader {
   public:
    explicit Reader(const ModelSnapshot& snapshot)
        : snapshot_(snapshot), connection_(snapshot.connection_.open_another()) {}

    void start(const TableName& table, const KeyRange& range) override {
      connection_.query("snapshot.start-range", [&] {
        const Copy& copy = snapshot_.copy_of(table);
        std::vector<StoredRow> rows;
        for (const auto& [key, row] : copy.rows) {
          if (is_within(range, key)) rows.push_back(row);
        }
        feed_.start(copy.definition, description_of(connection_.database, *copy.definition, copy.rows).schema,
                    std::move(rows));
      });
    }

    const Change* next() override {
      connection_.hazards.pass("snapshot.next-row", connection_.stop);
      return feed_.next(snapshot_.time_us_);
    }

    KeyCursor cursor() const override { return cursor_at(feed_.last().key); }

   private:
    const ModelSnapshot& snapshot_;
    const Connection connection_;
    RowFeed feed_;
  };

  // Waits for the table's lock.
  const Copy& copy_of(const TableName& name) const {
    const Database::Table* now = nullptr;
    connection_.await([&] {
      now = connection_.database.find(name);
      return now == nullptr || now->exclusive_holder == 0;
    });
    const auto copy = tables_.find(name);
    if (copy == tables_.end() || now == nullptr || now->definition != copy->second.definition)
      throw Outage(name.dotted() + " has changed since the snapshot was planned");
    return copy->second;
  }

  const Connection connection_;
  std::map<TableName, Copy> tables_;
  std::size_t position_ = 0;
  std::int64_t time_us_ = 0;
  ChangeBuilder blank_builder_;
  const Change* blank_ = nullptr;
};

class ModelTableReader final : public TableReader {
 public:
  ModelTableReader(Connection connection, const Session* session)
      : connection_(std::move(connection)), database_(connection_.database), session_(session) {}
  ~ModelTableReader() override { unlock(); }

  void expect_streamed() override { expected_entries_ = session_ != nullptr ? session_->streamed_to : 0; }

  void expect_open_transactions() override {
    connection_.query("reader.expect-open", [&] {
      logged_entries_ = database_.log().size();
      // MySQL's log carries every table, so a transaction matters only from its commit on.
      if (database_.style == Database::Style::postgres) expected_transaction_ = database_.last_transaction();
    });
  }

  void expect_writers_of(const TableName& name) override {
    connection_.query("reader.expect-open", [&] {
      logged_entries_ = database_.log().size();
      const Database::Table* const table = database_.find(name);
      if (database_.style != Database::Style::postgres || table == nullptr) return;
      writers_.insert(table->exclusive_holder);
      for (const auto& [key, transaction] : table->row_locks) writers_.insert(transaction);
    });
  }

  bool sees_expected() override {
    return connection_.query("reader.sees-expected", [&] {
      std::erase_if(writers_, [&](int transaction) { return !database_.is_open(transaction); });
      return writers_.empty() &&
             are_visible(session_ != nullptr ? session_->streamed_from : 0, expected_entries_) &&
             are_visible(0, logged_entries_) && database_.has_ended_through(expected_transaction_);
    });
  }

  std::optional<TableDescription> open(const TableName& table) override {
    require(table_ == nullptr, "a table reader opens one table at a time");
    return connection_.query("reader.open", [&]() -> std::optional<TableDescription> {
      connection_.await(
          [&] { return !database_.find(table) || database_.find(table)->exclusive_holder == 0; });
      table_ = database_.find(table);
      if (table_ == nullptr) return std::nullopt;
      ++table_->readers;
      in_storage_order_ = false;
      TableDescription description = description_of(database_, *table_->definition, table_->visible);
      schema_ = description.schema;
      return description;
    });
  }

  std::optional<std::string> use_storage_order(const std::string& order_so_far) override {
    if (!database_.offers_storage_order || order_so_far == order_of_keys) return std::nullopt;
    in_storage_order_ = true;
    return fmt::format("storage {}/{}", table_->definition->id, table_->storage);
  }

  SqlQuoting quoting() const override {
    const auto as_it_is = [](std::string_view text) { return std::string(text); };
    return {.name = as_it_is, .text = as_it_is};
  }

  std::optional<KeyCursor> key_after(const KeyCursor& after, std::size_t count) override {
    return connection_.query("reader.key-after", [&]() -> std::optional<KeyCursor> {
      const std::vector<StoredRow> rows = find({.range = {.after = after}, .rows_max = count});
      if (rows.size() < count) return std::nullopt;
      return cursor_at(place_of(rows.back()));
    });
  }

  void select(const RowSelection& selection) override {
    connection_.query("reader.select", [&] { feed_.start(table_->definition, schema_, find(selection)); });
  }

  const Change* next() override {
    connection_.hazards.pass("reader.next-row", connection_.stop);
    Change* const change = feed_.next(time_us());
    if (change != nullptr) change->incremental = true;
    return change;
  }

  KeyCursor cursor() const override { return cursor_at(place_of(feed_.last())); }
  KeyCursor key() const override { return cursor_at(feed_.last().key); }

  void close() override {
    connection_.query("reader.close", [&] { unlock(); });
  }

  Position log_end() override {
    return connection_.query("reader.log-end", [&] { return position_at(database_.log().size()); });
  }

  std::int64_t now_us() override {
    return connection_.query("reader.now", [&] { return time_us(); });
  }

  Change blank_read() override {
    Change blank = blank_builder_.blank(Operation::read, nullptr, 0, now_us());
    blank.incremental = true;
    return blank;
  }

 private:
  std::int64_t time_us() const { return connection_.runtime.wall_time_ns() / 1000; }

  bool are_visible(std::size_t first_entry, std::size_t end) const {
    const auto entries = std::span(database_.log()).first(end).subspan(std::min(first_entry, end));
    return std::ranges::all_of(entries, &LogEntry::visible);
  }

  void unlock() {
    if (table_ != nullptr) --std::exchange(table_, nullptr)->readers;
  }

  // In storage order each write moves its row to another place, ahead or behind.
  std::int64_t place_of(const StoredRow& row) const {
    return in_storage_order_ ? ((row.version + row.touched_at) * 7919 % 1009) * 1'000'000 + row.key : row.key;
  }

  // The only condition that the model knows is `id >= N`.
  static std::int64_t lowest_key_of(const std::string& where) {
    if (where.empty()) return std::numeric_limits<std::int64_t>::min();
    require(where.find("id >= ") != std::string::npos, "a simulated condition is id >= N");
    return std::stoll(where.substr(where.find(">= ") + 3));
  }

  std::vector<StoredRow> find(const RowSelection& selection) const {
    const std::int64_t lowest_key = lowest_key_of(selection.where);
    std::vector<StoredRow> rows;
    for (const auto& [key, row] : table_->visible) {
      const bool is_listed = selection.keys.empty() || std::ranges::count(selection.keys, cursor_at(key)) > 0;
      if (is_listed && key >= lowest_key && is_within(selection.range, place_of(row))) rows.push_back(row);
    }
    if (in_storage_order_) std::ranges::sort(rows, {}, [&](const StoredRow& row) { return place_of(row); });
    rows.resize(std::min(rows.size(), selection.rows_max));
    return rows;
  }

  const Connection connection_;
  Database& database_;
  const Session* const session_;
  std::size_t expected_entries_ = 0;
  std::size_t logged_entries_ = 0;
  int expected_transaction_ = 0;
  std::set<int> writers_;

  Database::Table* table_ = nullptr;  // While it is open, no statement can change or move it.
  TablePtr schema_;
  bool in_storage_order_ = false;
  RowFeed feed_;
  ChangeBuilder blank_builder_;
};

}  // namespace

std::unique_ptr<Snapshot> open_model_snapshot(Connection connection, const Session& session) {
  return std::make_unique<ModelSnapshot>(std::move(connection), session);
}

std::unique_ptr<TableReader> open_model_table_reader(Connection connection, const Session* session) {
  return std::make_unique<ModelTableReader>(std::move(connection), session);
}

}  // namespace tailrace::sim
