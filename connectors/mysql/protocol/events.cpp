#include "mysql/protocol/events.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/text.h"
#include "mysql/position/bytes.h"
#include "mysql/protocol/compression.h"

namespace tailrace::mysql {
namespace {

GroupStart parse_plain_gtid(const Event& event) {
  constexpr std::size_t logical_clock_bytes = 17;
  constexpr std::uint64_t original_follows = std::uint64_t{1} << 55U;
  ByteReader reader(event.body);
  GroupStart start;
  reader.take_byte();
  std::ranges::copy(reader.take(start.source.uuid.size()), start.source.uuid.begin());
  start.number = reader.take_little_endian();
  if (event.type == EventType::anonymous_gtid) start.number = 0;
  if (reader.rest().size() < logical_clock_bytes + 7) return start;
  reader.take(logical_clock_bytes);
  std::uint64_t time_us = reader.take_little_endian(7);
  if ((time_us & original_follows) != 0) time_us = reader.take_little_endian(7);
  start.commit_time_us = static_cast<std::int64_t>(time_us);
  return start;
}

// The body is a list of numbered fields, in rising order. A signed field keeps its sign in the lowest bit.
GroupStart parse_tagged_gtid(std::string_view body) {
  enum Field : std::uint8_t { uuid = 1, number = 2, tag = 3, immediate_time = 6, original_time = 7 };
  ByteReader reader(body);
  for (int header_field = 0; header_field < 3; ++header_field) take_variable_integer(reader);
  GroupStart start;
  while (!reader.at_end()) {
    const std::uint64_t field = take_variable_integer(reader);
    if (field > original_time) break;
    if (field == uuid) {
      for (char& byte : start.source.uuid) byte = static_cast<char>(take_variable_integer(reader));
      continue;
    }
    const std::uint64_t value = take_variable_integer(reader);
    if (field == number) start.number = value >> 1U;
    if (field == tag) start.source.tag = reader.take(value);
    if (field >= immediate_time) start.commit_time_us = static_cast<std::int64_t>(value);
  }
  if (start.number == 0) throw Malformed("a tagged GTID has no number");
  return start;
}

GroupStart parse_domain_gtid(const Event& event) {
  constexpr unsigned standalone = 1;
  constexpr unsigned has_commit_id = 2;
  constexpr unsigned has_xid = 0xc0;
  constexpr unsigned starts_or_rolls_back_alter = 0x0a;
  ByteReader reader(event.body);
  DomainGtid gtid{.server_id = event.server_id, .sequence = reader.take_little_endian()};
  gtid.domain = reader.take_little_endian<std::uint32_t>();
  const unsigned flags = reader.take_byte();
  GroupStart start{.domain_gtid = gtid, .begins_transaction = (flags & standalone) == 0};
  const std::size_t extra_flags_at = (flags & has_commit_id) != 0 ? 8 : 0;
  if ((flags & has_xid) == 0 && extra_flags_at < reader.rest().size()) {
    reader.take(extra_flags_at);
    start.alters_nothing = (reader.take_byte() & starts_or_rolls_back_alter) != 0;
  }
  return start;
}

// A status variable does not state its length, so parsing stops at the first unknown one. The two that are
// needed, sql_mode and the character sets, come before any that differ among servers.
void read_status_variables(std::string_view bytes, QueryEvent& query) {
  enum Variable : std::uint8_t { flags = 0, sql_mode = 1, auto_increment = 3, charsets = 4, catalog = 6 };
  constexpr std::uint64_t ansi_quotes = 1U << 2U;
  constexpr std::uint64_t mssql = 1U << 10U;
  constexpr std::uint64_t no_backslash_escapes = 1U << 20U;
  constexpr std::uint64_t strict = 3U << 21U;
  for (ByteReader reader(bytes); !reader.at_end();) {
    const std::uint8_t variable = reader.take_byte();
    if (variable == flags || variable == auto_increment) {
      reader.take(4);
    } else if (variable == sql_mode) {
      const std::uint64_t mode = reader.take_little_endian();
      query.backslash_escapes = (mode & no_backslash_escapes) == 0;
      query.ansi_quotes = (mode & ansi_quotes) != 0;
      query.mssql_mode = (mode & mssql) != 0;
      query.is_strict = (mode & strict) != 0;
    } else if (variable == catalog) {
      reader.take(reader.take_byte());
    } else {
      if (variable == charsets) query.client_collation = reader.take_little_endian<std::uint16_t>();
      return;
    }
  }
}

bool take_bitmap_is_full(ByteReader& reader, std::uint64_t bits) {
  const std::string_view whole = reader.take(bits / 8);
  const unsigned mask = (1U << (bits % 8)) - 1;
  const bool rest_is_full = mask == 0 || (reader.take_byte() & mask) == mask;
  return rest_is_full && whole.find_first_not_of('\xff') == std::string_view::npos;
}

// Each family of row events has three consecutive type numbers: write, update and delete.
std::optional<RowsEvent::Kind> rows_kind(EventType type, EventType first) {
  constexpr std::array kinds{RowsEvent::Kind::write, RowsEvent::Kind::update, RowsEvent::Kind::remove};
  const auto index = static_cast<std::size_t>(type) - static_cast<std::size_t>(first);
  return index < kinds.size() ? std::optional(kinds.at(index)) : std::nullopt;
}

}  // namespace

EventRole Event::role() const {
  using enum EventType;
  switch (type) {
    case gtid:
    case anonymous_gtid:
    case tagged_gtid:
    case domain_gtid:
      return EventRole::group_start;
    case query:
    case compressed_query:
    case execute_load:
      return EventRole::statement;
    case table_map:
      return EventRole::table_map;
    case write_rows_v1:
    case update_rows_v1:
    case delete_rows_v1:
    case write_rows:
    case update_rows:
    case delete_rows:
    case partial_update_rows:
    case compressed_write_rows_v1:
    case compressed_update_rows_v1:
    case compressed_delete_rows_v1:
    case compressed_write_rows:
    case compressed_update_rows:
    case compressed_delete_rows:
      return EventRole::rows;
    case commit:
    case xa_prepare:
      return EventRole::group_end;
    case incident:
      return EventRole::incident;
    case stop:
    case rotate:
    case integer_variable:
    case append_block:
    case delete_file:
    case random_seed:
    case user_variable:
    case format_description:
    case begin_load:
    case heartbeat:
    case ignorable:
    case rows_query:
    case previous_gtids:
    case transaction_context:
    case view_change:
    case heartbeat_v2:
    case annotate_rows:
    case binlog_checkpoint:
    case domain_gtid_list:
    case start_encryption:
      return EventRole::nothing;
    default:
      return (flags & 0x80U) != 0 ? EventRole::nothing : EventRole::unknown;
  }
}

Event parse_event(std::string_view bytes) {
  ByteReader reader(bytes);
  Event event;
  event.time_s = reader.take_little_endian<std::uint32_t>();
  event.type = static_cast<EventType>(reader.take_byte());
  event.server_id = reader.take_little_endian<std::uint32_t>();
  event.size = reader.take_little_endian<std::uint32_t>();
  event.end_offset_low = reader.take_little_endian<std::uint32_t>();
  event.flags = reader.take_little_endian<std::uint16_t>();
  event.body = reader.rest();
  return event;
}

FilePlace parse_rotate(std::string_view body) {
  ByteReader reader(body);
  const std::uint64_t offset = reader.take_little_endian();
  // The file's name goes into events and into the stored position, so it must be UTF-8, and must parse again.
  const auto place = FilePlace::parse(FilePlace{std::string(reader.rest()), offset}.text());
  if (!place || !is_utf8(place->file))
    throw Malformed("a rotation names no binlog file, or one whose name is not UTF-8");
  return *place;
}

bool gives_year_a_sign(std::string_view body) {
  constexpr std::string_view series = "8.0.";
  const std::string_view version = body.substr(std::min<std::size_t>(body.size(), 2));
  if (!version.starts_with(series)) return true;
  const std::string_view patch = version.substr(series.size());
  return parse_integer<unsigned>(patch.substr(0, patch.find_first_not_of("0123456789"))) >= 22U;
}

GroupStart parse_group_start(const Event& event) {
  if (event.type == EventType::domain_gtid) return parse_domain_gtid(event);
  GroupStart start =
      event.type == EventType::tagged_gtid ? parse_tagged_gtid(event.body) : parse_plain_gtid(event);
  if (start.number != 0 && !GtidSet::can_hold(start.source, start.number, start.number))
    throw Malformed("a GTID has a wrong number or tag");
  return start;
}

QueryEvent parse_query(const Event& event, std::string& scratch) {
  constexpr unsigned thread_specific = 4;
  ByteReader reader(event.body);
  QueryEvent query{.thread_id = reader.take_little_endian<std::uint32_t>(),
                   .uses_temporary_table = (event.flags & thread_specific) != 0};
  reader.take(4);  // Its duration.
  const std::size_t database_bytes = reader.take_byte();
  reader.take(2);  // Its error.
  const std::size_t variables_bytes = reader.take_little_endian<std::uint16_t>();
  if (event.type == EventType::execute_load) reader.take(13);
  read_status_variables(reader.take(variables_bytes), query);
  query.database = reader.take(database_bytes);
  if (!is_utf8(query.database)) throw Malformed("a name is not UTF-8");
  reader.take(1);
  query.text =
      event.type == EventType::compressed_query ? inflate_event_part(reader.rest(), scratch) : reader.rest();
  return query;
}

XaPrepare parse_xa_prepare(std::string_view body) {
  constexpr std::uint32_t part_bytes_max = 64;
  ByteReader reader(body);
  const bool one_phase = reader.take_byte() != 0;
  const auto format = reader.take_little_endian<std::int32_t>();
  const auto global_bytes = reader.take_little_endian<std::uint32_t>();
  const auto branch_bytes = reader.take_little_endian<std::uint32_t>();
  if (std::max(global_bytes, branch_bytes) > part_bytes_max) throw Malformed("an XA id is too long");
  const std::string global = to_lower_hex(reader.take(global_bytes));
  return {one_phase, xid_text(global, to_lower_hex(reader.take(branch_bytes)), format)};
}

std::string xid_text(std::string_view global_hex, std::string_view branch_hex, std::int64_t format) {
  // The prepare event keeps only 32 bits of the format.
  return fmt::format("{}.{}.{}", global_hex, branch_hex, static_cast<std::uint32_t>(format));
}

TableReference parse_table_reference(std::string_view body) {
  ByteReader reader(body);
  const std::uint64_t table_id = reader.take_little_endian(6);
  const auto flags = reader.take_little_endian<std::uint16_t>();
  return {table_id, flags, (flags & 1U) != 0, reader.rest()};
}

std::string_view table_map_name_bytes(std::string_view body) {
  const std::string_view rest = parse_table_reference(body).rest;
  ByteReader reader(rest);
  reader.take(reader.take_byte() + 1);
  reader.take(reader.take_byte() + 1);
  return rest.substr(0, rest.size() - reader.rest().size());
}

RowsEvent parse_rows(const Event& event, std::string& scratch) {
  using enum EventType;
  RowsEvent rows{.kind = RowsEvent::Kind::partial_update};
  for (const EventType first : {write_rows_v1, write_rows, compressed_write_rows_v1, compressed_write_rows}) {
    rows.kind = rows_kind(event.type, first).value_or(rows.kind);
  }
  ByteReader reader(parse_table_reference(event.body).rest);
  if (!rows_kind(event.type, write_rows_v1) && !rows_kind(event.type, compressed_write_rows_v1)) {
    const std::size_t extra_bytes = reader.take_little_endian(2);
    if (extra_bytes < 2) throw Malformed("a row event's extra data is shorter than its own length");
    reader.take(extra_bytes - 2);
  }
  rows.column_count = reader.take_packed_integer();
  rows.full_images = take_bitmap_is_full(reader, rows.column_count);
  if (rows.kind == RowsEvent::Kind::update || rows.kind == RowsEvent::Kind::partial_update) {
    rows.full_images = take_bitmap_is_full(reader, rows.column_count) && rows.full_images;
  }
  rows.images =
      event.type >= compressed_write_rows_v1 ? inflate_event_part(reader.rest(), scratch) : reader.rest();
  return rows;
}

}  // namespace tailrace::mysql
