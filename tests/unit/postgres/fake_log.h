#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>

#include "base/error.h"
#include "base/text.h"
#include "codec_fixture.h"
#include "postgres/log/wal_reader.h"

// A PostgreSQL log and catalog in memory.
namespace tailrace::postgres::log_test {

namespace oid = codec_test::oid;

// A cell is text, or one of these.
inline const std::string null = "<null>";
inline const std::string unchanged = "<unchanged>";
using TextCells = std::vector<std::string>;

inline std::string big_endian(std::uint64_t value, std::size_t size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(value >> 8 * size);
  return bytes;
}

// Writes pgoutput's messages, each ten bytes after the one before, and gives them to the reader in order.
class FakeStream final : public FrameStream {
 public:
  Lsn end{100};
  Lsn confirmed;
  bool fails_at_end = false;

  void add(const std::string& message) {
    end.value += 10;
    frames_.push_back({{.lsn = end}, message});
  }
  void keepalive(std::uint64_t lsn) { frames_.push_back({{.is_keepalive = true, .lsn = {lsn}}, ""}); }

  // Its commit is at ten times its id, and ends one byte later.
  void begin(std::uint32_t xid) {
    commit_ = std::uint64_t{xid} * 10;
    add('B' + big_endian(commit_, 8) + big_endian(0, 8) + big_endian(xid, 4));
  }
  void commit() {
    add('C' + big_endian(0, 1) + big_endian(commit_, 8) + big_endian(commit_ + 1, 8) + big_endian(0, 8));
  }

  // Describes the table as it is. An `identity` of 'd' is its first key, and one of 'f' all columns.
  void describe(const CatalogTable& table, char identity = 'd') {
    std::string message = 'R' + big_endian(table.oid, 4) + table.name.schema + '\0' + table.name.table +
                          '\0' + identity + big_endian(table.columns.size(), 2);
    for (const CatalogColumn& column : table.columns) {
      const bool in_key = !table.keys.empty() && std::ranges::count(table.keys[0].columns, column.name) > 0;
      message += big_endian(identity == 'f' || in_key ? 1 : 0, 1) + column.name + '\0' +
                 big_endian(column.type, 4) + big_endian(column.modifier, 4);
    }
    add(message);
  }
  void describe_type(Oid type, const std::string& name) {
    add('Y' + big_endian(type, 4) + '\0' + name + '\0');
  }

  void insert(Oid table, const TextCells& row) { add('I' + big_endian(table, 4) + 'N' + tuple(row)); }
  // `old_kind` is 'K' for a key, and 'O' for a whole row.
  void update(Oid table, const TextCells& row, char old_kind = 0, const TextCells& old = {}) {
    add('U' + big_endian(table, 4) + (old_kind != 0 ? old_kind + tuple(old) : "") + 'N' + tuple(row));
  }
  void remove(Oid table, const TextCells& key) { add('D' + big_endian(table, 4) + 'K' + tuple(key)); }
  void truncate(const std::vector<Oid>& tables) {
    std::string message = 'T' + big_endian(tables.size(), 4) + '\0';
    for (const Oid table : tables) message += big_endian(table, 4);
    add(message);
  }
  void emit(bool transactional, std::uint64_t lsn, const std::string& prefix) {
    add('M' + big_endian(transactional ? 1 : 0, 1) + big_endian(lsn, 8) + prefix + '\0' + big_endian(2, 4) +
        "hi");
  }

  bool is_drained() const { return frames_.empty(); }

  std::optional<pgoutput::Frame> next(Milliseconds /*nap_time*/, Milliseconds /*wait*/) override {
    if (frames_.empty() && fails_at_end) throw Failure("the stream has failed");
    if (frames_.empty()) return std::nullopt;
    current_ = std::move(frames_.front());
    frames_.pop_front();
    current_.first.message = current_.second;
    return current_.first;
  }
  void confirm(Lsn flushed) override { confirmed = flushed; }
  void keep_alive() override {}

 private:
  static std::string tuple(const TextCells& cells) {
    std::string bytes = big_endian(cells.size(), 2);
    for (const std::string& cell : cells) {
      if (cell == null || cell == unchanged) {
        bytes += cell == null ? 'n' : 'u';
      } else {
        bytes += 't' + big_endian(cell.size(), 4) + cell;
      }
    }
    return bytes;
  }

  std::uint64_t commit_ = 0;
  std::deque<std::pair<pgoutput::Frame, std::string>> frames_;
  std::pair<pgoutput::Frame, std::string> current_;
};

class FakeServer final : public LogServer {
 public:
  std::map<Oid, CatalogTable> tables;
  std::map<Oid, TableName> roots;
  TypeCatalog type_catalog;
  std::map<KeyCursor, std::map<std::string, std::string>> rows;  // Of any table: by key, then by column.
  LaterChanges later;                                            // Made by one transaction.
  bool locked = false;
  bool visible = true;
  Lsn end;
  Lsn fork{UINT64_MAX};
  std::size_t lookups = 0;
  std::size_t type_lookups = 0;
  std::size_t partition_loads = 0;
  std::size_t lock_waits = 0;
  std::size_t read_trips = 0;
  std::vector<std::size_t> reads;  // How many keys each asked for.

  std::string database() const override { return "db"; }
  std::optional<CatalogTable> table(Oid oid, Partitions partitions) override {
    ++(partitions == Partitions::load ? partition_loads : lookups);
    return tables.contains(oid) ? std::optional(tables.at(oid)) : std::nullopt;
  }
  std::map<Oid, CatalogTable> tables_among(const std::vector<Oid>& oids) override {
    ++lookups;
    std::map<Oid, CatalogTable> found;
    for (const Oid oid : oids) {
      if (tables.contains(oid)) found[oid] = tables.at(oid);
    }
    return found;
  }
  std::optional<TableName> partition_root(Oid oid) override {
    return roots.contains(oid) ? std::optional(roots.at(oid)) : std::nullopt;
  }
  std::set<Oid> dropped_among(const std::vector<Oid>& oids) override {
    std::set<Oid> dropped(oids.begin(), oids.end());
    for (const auto& [oid, table] : tables) dropped.erase(oid);
    return dropped;
  }
  TypeCatalog types(std::span<const Oid> /*oids*/) override {
    ++type_lookups;
    return type_catalog;
  }
  Oid type_named(const TableName& name) override { return name.table == "int4" ? oid::int4 : 0; }

  LaterChanges changes_after(std::uint32_t xid, Oid /*table*/, const std::vector<Oid>& /*enums*/) override {
    return later.first_xid > xid ? later : LaterChanges();
  }

  std::vector<RowRequest::Outcome> read_rows(std::span<const RowRequest> requests,
                                             const TakeRow& take) override {
    ++read_trips;
    std::vector<RowRequest::Outcome> outcomes;
    for (const RowRequest& request : requests) {
      if (outcomes.emplace_back(serve(request, take)) != RowRequest::Outcome::done) break;
    }
    return outcomes;
  }
  RowRequest::Outcome serve(const RowRequest& request, const TakeRow& take) {
    lock_waits += locked && request.may_wait ? 1 : 0;
    if (locked) return RowRequest::Outcome::locked;
    const auto is_current = [&](const CatalogColumn& column) {
      return tables.contains(request.table.oid) &&
             tables.at(request.table.oid).column(column.name) != nullptr;
    };
    if (!std::ranges::all_of(request.columns, is_current)) return RowRequest::Outcome::table_changed;
    reads.push_back(request.keys.size());
    for (const KeyCursor& key : request.keys) {
      if (!rows.contains(key)) continue;
      Cells cells;
      for (const std::string& part : key) cells.push_back(Value::of_text(part));
      for (std::size_t i = key.size(); i < request.columns.size(); ++i)
        cells.push_back(Value::of_text(rows.at(key).at(request.columns[i].name)));
      take(request, cells);
    }
    return RowRequest::Outcome::done;
  }

  bool are_visible(StreamedTransactions::Mark /*mark*/) override { return visible; }
  Lsn log_end() override { return end; }
  void check_not_synchronous() override {}
  void check_timeline(Lsn lsn) override {
    if (lsn > fork) throw Outage("another timeline");
  }
};

// public.NAME (id int PRIMARY KEY, v text)
inline CatalogTable keyed_table(Oid oid, const std::string& name) {
  return {.oid = oid,
          .name = {"public", name},
          .columns = {{.name = "id", .number = 1, .type = oid::int4, .not_null = true},
                      {.name = "v", .number = 2, .type = oid::text}},
          .keys = {{.columns = {"id"}, .primary = true}}};
}

inline std::string show(const Value& value);

inline std::string show(Row row) {
  std::vector<std::string> cells;
  for (const Value& value : row) cells.push_back(show(value));
  return '(' + join(cells, ",") + ')';
}

inline std::string show(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::integer:
      return std::to_string(value.integer());
    case Value::Kind::text:
      return std::string(value.text());
    case Value::Kind::list:
      return show(value.list());
    case Value::Kind::null:
      return null;
    case Value::Kind::unchanged:
      return unchanged;
    default:
      return value.kind() == Value::Kind::absent ? "<absent>" : "<invalid>";
  }
}

// The catalog has the table `t`. Every table is selected but `skipped`.
class WalReaderTest : public testing::Test {
 protected:
  static constexpr Oid t = 1;

  WalReaderTest() {
    settings.tables.exclude = {"public.skipped"};
    filter.emplace(settings.tables);
    server.tables[t] = keyed_table(t, "t");
  }

  // It starts at LSN 100, and is made on first use.
  WalReader& reader() {
    if (!reader_) {
      reader_.emplace(settings, std::move(own_server_), std::move(own_stream_),
                      Relations(server, *filter, stored, definitions), streamed, Lsn{100}, until);
    }
    return *reader_;
  }

  // The events up to the end of the frames, but for the quiet ones. It keeps each change in `changes`, with
  // its rows left out.
  std::vector<std::string> read() {
    std::vector<std::string> events;
    for (int quiet = 0; quiet < 3 && (events.empty() || events.back() != "finished");) {
      const LogEvent event = reader().next(Milliseconds::zero());
      quiet = event.kind == LogEvent::Kind::quiet && stream.is_drained() ? quiet + 1 : 0;
      if (event.kind != LogEvent::Kind::quiet) events.push_back(describe(event));
    }
    return events;
  }

  // The same, without the begins and commits.
  std::vector<std::string> read_content() {
    std::vector<std::string> events = read();
    std::erase_if(events, [](const std::string& event) { return event == "begin" || event == "commit"; });
    return events;
  }

  std::uint64_t position() { return Lsn::of(reader().position().text).value; }
  const TableSchema& shape(std::size_t change) const { return *changes.at(change).table; }

 private:
  std::unique_ptr<FakeServer> own_server_ = std::make_unique<FakeServer>();
  std::unique_ptr<FakeStream> own_stream_ = std::make_unique<FakeStream>();

 protected:
  FakeServer& server = *own_server_;
  FakeStream& stream = *own_stream_;
  Settings settings;
  std::optional<CaptureFilter> filter;
  TableStates stored;
  KnownDefinitions definitions{settings.tables};
  StreamedTransactions streamed;
  std::optional<Lsn> until;
  std::vector<Change> changes;

 private:
  std::string describe(const LogEvent& event) {
    if (event.kind == LogEvent::Kind::begin) return "begin";
    if (event.kind == LogEvent::Kind::commit) return "commit";
    if (event.kind == LogEvent::Kind::stale) return "stale " + event.table->table;
    if (event.kind != LogEvent::Kind::change) return "finished";
    const Change& change = *event.change;
    changes.push_back({.table = change.table, .ordinal = change.ordinal, .delivered = change.delivered});
    const std::map<Operation, std::string> names{{Operation::insert, "insert"},
                                                 {Operation::update, "update"},
                                                 {Operation::remove, "delete"},
                                                 {Operation::truncate, "truncate"}};
    const bool is_message = change.table->kind == TableSchema::Kind::messages;
    std::string text = is_message ? "message" : names.at(change.operation) + ' ' + change.table->name.table;
    for (const Row row : {change.before, change.after}) text += row.empty() ? "" : ' ' + show(row);
    for (const std::size_t column : change.reread) text += " reread " + change.table->columns[column].name;
    return text;
  }

  std::optional<WalReader> reader_;
};

}  // namespace tailrace::postgres::log_test
