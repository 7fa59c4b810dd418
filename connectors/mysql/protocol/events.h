#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// The binlog's events. Every parser takes an event's body, and throws Malformed.

enum class EventType : std::uint8_t {
  query = 2,
  stop = 3,
  rotate = 4,
  integer_variable = 5,
  append_block = 9,
  delete_file = 11,
  random_seed = 13,
  user_variable = 14,
  format_description = 15,
  commit = 16,
  begin_load = 17,
  execute_load = 18,
  table_map = 19,
  write_rows_v1 = 23,
  update_rows_v1 = 24,
  delete_rows_v1 = 25,
  incident = 26,
  heartbeat = 27,
  ignorable = 28,
  rows_query = 29,
  write_rows = 30,
  update_rows = 31,
  delete_rows = 32,
  gtid = 33,
  anonymous_gtid = 34,
  previous_gtids = 35,
  transaction_context = 36,
  view_change = 37,
  xa_prepare = 38,
  partial_update_rows = 39,
  transaction_payload = 40,
  heartbeat_v2 = 41,
  tagged_gtid = 42,
  // MariaDB's own.
  annotate_rows = 160,
  binlog_checkpoint = 161,
  domain_gtid = 162,
  domain_gtid_list = 163,
  start_encryption = 164,
  compressed_query = 165,
  compressed_write_rows_v1 = 166,
  compressed_update_rows_v1 = 167,
  compressed_delete_rows_v1 = 168,
  compressed_write_rows = 169,
  compressed_update_rows = 170,
  compressed_delete_rows = 171,
};

// What an event means to a reader of changes.
enum class EventRole : std::uint8_t {
  unknown,
  nothing,
  group_start,
  statement,
  table_map,
  rows,
  group_end,
  incident
};

inline constexpr std::size_t event_header_bytes = 19;

struct Event {
  EventType type = EventType::ignorable;
  std::uint16_t flags = 0;
  std::uint32_t time_s = 0;
  std::uint32_t server_id = 0;
  std::uint32_t size = 0;
  std::uint32_t end_offset_low = 0;  // The low 32 bits of where it ends in its file, or 0.
  std::uint64_t offset = 0;          // Where it begins in its file. EventStream sets this.
  std::string_view body;
  bool year_has_sign = true;  // As gives_year_a_sign() for its file. EventStream sets this.

  // Whether the server made the event up for this connection, so that no file holds it.
  bool is_artificial() const { return (flags & 0x20U) != 0; }
  EventRole role() const;
};

// `bytes` must hold at least a header. The body is all that follows it.
Event parse_event(std::string_view bytes);

FilePlace parse_rotate(std::string_view body);

// Whether the server that wrote this format description gives a YEAR column one of the signedness bits of a
// table map. MySQL has done so since 8.0.22.
bool gives_year_a_sign(std::string_view body);

// The event that begins a transaction, or a statement outside any.
struct GroupStart {
  GtidSource source;
  std::uint64_t number = 0;  // 0 unless it has a MySQL GTID.
  std::optional<DomainGtid> domain_gtid;
  std::int64_t commit_time_us = 0;  // 0 if the server does not log it.
  bool begins_transaction = false;  // No BEGIN will follow.
  // Under binlog_alter_two_phase MariaDB logs an ALTER also when it starts, and when it is rolled back.
  bool alters_nothing = false;

  bool operator==(const GroupStart&) const = default;
};
GroupStart parse_group_start(const Event& event);

struct QueryEvent {
  std::uint32_t thread_id = 0;
  std::string_view database;
  std::string_view text;
  bool backslash_escapes = true;
  bool ansi_quotes = false;            // Double quotes hold a name, and not a string.
  bool mssql_mode = false;             // On MariaDB, square brackets hold a name too.
  std::uint16_t client_collation = 0;  // The collation of `text`, or 0 if it is not logged.
  bool is_strict = false;              // A value that does not fit its column was an error.
  bool uses_temporary_table = false;
  bool from_mariadb = false;  // The event does not record this, so its reader sets it.
};
// If the event is compressed, its text is inflated into `scratch`.
QueryEvent parse_query(const Event& event, std::string& scratch);

struct XaPrepare {
  bool one_phase = false;
  std::string xid;
};
XaPrepare parse_xa_prepare(std::string_view body);

// Returns an XA transaction's id in the form that positions store.
std::string xid_text(std::string_view global_hex, std::string_view branch_hex, std::int64_t format);

// The fields with which table maps and row events begin.
struct TableReference {
  std::uint64_t table_id = 0;
  std::uint16_t flags = 0;
  bool ends_statement = false;
  std::string_view rest;
};
TableReference parse_table_reference(std::string_view body);

// Returns the bytes of a table map that hold the names of its database and table.
std::string_view table_map_name_bytes(std::string_view body);

struct RowsEvent {
  enum class Kind : std::uint8_t { write, update, partial_update, remove };

  Kind kind = Kind::write;
  std::uint64_t column_count = 0;
  bool full_images = true;
  std::string_view images;
};
// If the event is compressed, its row images are inflated into `scratch`.
RowsEvent parse_rows(const Event& event, std::string& scratch);

}  // namespace tailrace::mysql
