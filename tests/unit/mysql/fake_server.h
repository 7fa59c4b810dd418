#pragma once

#include <gmock/gmock.h>
#include <zlib.h>
#include <deque>
#include "base/error.h"
#include "codec_fixture.h"
#include "mysql/log/binlog_reader.h"
#include "mysql/position/bytes.h"

namespace tailrace::mysql {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

inline const std::string first_uuid = "11111111-1111-1111-1111-111111111111";

inline std::string little_endian(std::uint64_t value, std::size_t size) {
  std::string bytes;
  append_little_endian(bytes, value, size);
  return bytes;
}

inline std::string bare_event(EventType type, const std::string& body, std::uint64_t end = 0,
                              unsigned flags = 0, std::size_t trailer_bytes = 0) {
  return little_endian(1000, 4) + static_cast<char>(type) + little_endian(1, 4) +
         little_endian(event_header_bytes + body.size() + trailer_bytes, 4) + little_endian(end, 4) +
         little_endian(flags, 2) + body;
}

inline std::string checksummed_event(EventType type, const std::string& body, std::uint64_t end,
                                     unsigned flags = 0) {
  const std::string bytes = bare_event(type, body, end, flags, 4);
  return bytes + little_endian(::crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4);
}

inline std::string query_body(const std::string& sql) {
  return little_endian(7, 8) + '\1' + little_endian(0, 4) + "d" + '\0' + sql;
}

// d.<letter> (id int PRIMARY KEY). The letter is its table id too.
inline std::string table_map_body(char table) {
  using namespace std::string_literals;
  return little_endian(table, 8) + "\1d\0\1"s + table + "\0\1\3\0\0"s + "\1\1\0"s + "\4\3\2id" + "\x08\1\0"s;
}

inline std::string rows_body(char table, const std::vector<int>& ids, char columns = '\1') {
  std::string body = little_endian(table, 6) + little_endian(1, 2) + little_endian(2, 2) + '\1' + columns;
  for (const int id : ids) body += '\0' + little_endian(id, 4);
  return body;
}

// A binlog in memory, of a server whose catalog is empty. Under GTIDs it sends all of it.
class FakeServer final : public LogServer {
 public:
  struct Logged {
    FilePlace place;
    std::string bytes;
  };

  std::deque<Logged> log;
  FilePlace end{"b.000001", first_event_offset};
  std::size_t rereads = 0;
  std::optional<std::size_t> events_at_first_reread;  // The log had no more by then.
  std::size_t lookups = 0;

  void add(EventType type, const std::string& body, unsigned flags = 0) {
    const FilePlace start = end;
    end.offset += event_header_bytes + body.size() + 4;
    log.push_back({start, checksummed_event(type, body, end.offset, flags)});
  }
  void gtid(std::uint64_t number) {
    add(EventType::gtid, '\0' + std::string(16, '\x11') + little_endian(number, 8));
  }
  void query(const std::string& sql) { add(EventType::query, query_body(sql)); }
  void begin(const std::string& sql = "BEGIN") {
    gtid(++number_);
    query(sql);
  }
  void insert(const std::vector<int>& ids, char table = 't') {
    add(EventType::table_map, table_map_body(table));
    add(EventType::write_rows, rows_body(table, ids));
  }
  void commit() { add(EventType::commit, little_endian(0, 8)); }
  void transaction(const std::vector<int>& ids) {
    begin();
    insert(ids);
    commit();
  }
  // Its id is X'61',X'',1.
  void prepare(const std::vector<int>& ids) {
    begin("XA START X'61',X'',1");
    insert(ids);
    query("XA END X'61',X'',1");
    add(EventType::xa_prepare, '\0' + little_endian(1, 4) + little_endian(1, 4) + little_endian(0, 4) + 'a');
  }
  void rotate(const std::string& file) {
    add(EventType::rotate, little_endian(first_event_offset, 8) + file);
    end = {file, first_event_offset};
  }

  LogPosition position() const { return {.server = identity_, .place = end}; }

  const std::string& identity() const override { return identity_; }
  CodecContext codec() override { return {Flavor::mysql, charsets_, zero_dates_}; }
  std::unique_ptr<Dump> follow(const LogPosition& from) override {
    return std::make_unique<Sent>(log, from.gtids ? log.front().place : from.place, false);
  }
  std::unique_ptr<Dump> read_again(const FilePlace& from) override {
    std::deque<Logged> written = log;
    if (rereads++ == 0) written.resize(events_at_first_reread.value_or(log.size()));
    return std::make_unique<Sent>(written, from, true);
  }
  std::vector<FilePlace> files() override {
    std::vector<FilePlace> ends;
    for (const Logged& event : log) {
      if (ends.empty() || ends.back().file != event.place.file) ends.push_back(event.place);
      ends.back().offset = event.place.offset + event.bytes.size();
    }
    return ends;
  }
  std::string normal_name(std::string name) override { return name; }
  std::optional<CatalogTable> table(const TableName&) override {
    ++lookups;
    return std::nullopt;
  }
  bool denies(const TableName& name) override { return name.table == "x"; }

 private:
  class Sent final : public Dump {
   public:
    Sent(const std::deque<Logged>& logged, FilePlace from, bool ends) : ends_(ends) {
      if (from.offset >> 32U != 0) from.offset = first_event_offset;
      events_.push_back(
          checksummed_event(EventType::rotate, little_endian(from.offset, 8) + from.file, 0, 0x20));
      for (const Logged& event : logged) {
        if (!event.place.is_before(from)) events_.push_back(event.bytes);
      }
    }
    std::optional<std::string_view> next(Clock::time_point) override {
      if (next_++ >= events_.size()) return std::nullopt;
      return events_[next_ - 1];
    }
    bool ended() const override { return ends_ && next_ > events_.size(); }

   private:
    std::vector<std::string> events_;
    std::size_t next_ = 0;
    bool ends_;
  };

  std::string identity_ = "here";
  std::uint64_t number_ = 0;
  Charsets charsets_{Flavor::mysql, codec_test::answer_charset_query};
  std::atomic<std::uint64_t> zero_dates_ = 0;
};

struct ReadRequest {
  std::optional<LogPosition> from;  // By default, the start of the log.
  std::optional<LogPosition> until;
  std::size_t held_bytes_max = 1U << 20U;
  std::vector<std::string> exclude;
  EarlyCatalog early;
};

struct ReadResult {
  std::vector<std::int64_t> ids;  // -1 for a truncate.
  std::vector<std::uint64_t> ordinals;
  std::vector<std::string> transactions;
  LogPosition position;
  bool finished = false;
};

inline ReadResult read_log(FakeServer& server, const ReadRequest& request = {}) {
  std::map<TableName, ColumnNames> known;
  for (const auto& [name, table] : request.early.tables) known[name] = {"id"};
  LoggedTables tables(server, TableSelection({.exclude = request.exclude}), known);
  tables.use_early_catalog(request.early);
  BinlogReader reader(server, std::move(tables),
                      request.from.value_or(LogPosition{.server = "here", .place = server.log.front().place}),
                      request.until, request.held_bytes_max);
  ReadResult result;
  while (!result.finished) {
    const LogEvent event = reader.next(std::chrono::seconds(30));
    if (event.kind == LogEvent::Kind::quiet) break;
    result.finished = event.kind == LogEvent::Kind::finished;
    if (event.kind == LogEvent::Kind::begin) result.transactions.push_back(reader.transaction_id());
    if (!event.change) continue;
    result.ids.push_back(event.change->after.empty() ? -1 : event.change->after[0].integer());
    result.ordinals.push_back(event.change->ordinal);
  }
  result.position = LogPosition::of(reader.position());
  return result;
}

// The cause and the fix of the failure that reading must end in.
inline std::string read_failure(FakeServer& server, const ReadRequest& request = {}) {
  try {
    read_log(server, request);
  } catch (const Failure& failure) {
    return std::string(failure.what()) + " | " + failure.fix();
  }
  return "no failure";
}

}  // namespace tailrace::mysql
