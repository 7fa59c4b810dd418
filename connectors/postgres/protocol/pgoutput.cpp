#include "postgres/protocol/pgoutput.h"

#include <fmt/core.h>

#include "base/byte_reader.h"

namespace tailrace::postgres::pgoutput {
namespace {

constexpr std::uint64_t year_2000_us = 946'684'800'000'000;

Lsn take_lsn(ByteReader& in) {
  return {in.take_big_endian<std::uint64_t>()};
}

std::int64_t take_time_us(ByteReader& in) {
  return static_cast<std::int64_t>(in.take_big_endian<std::uint64_t>() + year_2000_us);
}

std::uint32_t take_oid(ByteReader& in) {
  return in.take_big_endian<std::uint32_t>();
}

[[noreturn]] void throw_unknown(std::string_view what, char tag) {
  throw Malformed(fmt::format("0x{:02x} is no known {}", static_cast<unsigned char>(tag), what));
}

void take_cells(ByteReader& in, Cells& cells) {
  cells.clear();
  for (auto count = in.take_big_endian<std::uint16_t>(); count > 0; --count) {
    switch (const char tag = in.take_char()) {
      case 't':
        cells.push_back(Value::of_text(in.take(in.take_big_endian<std::uint32_t>())));
        break;
      case 'n':
        cells.emplace_back();
        break;
      case 'u':
        cells.push_back(Value::unchanged());
        break;
      default:
        throw_unknown("kind of value", tag);
    }
  }
}

RowChange take_row_change(ByteReader& in, char operation, Cells& old_cells, Cells& new_cells) {
  RowChange change{.relation = take_oid(in), .has_new = operation != 'D', .is_update = operation == 'U'};
  char tag = in.take_char();
  if (operation != 'I' && (tag == 'K' || tag == 'O')) {
    change.old = tag == 'K' ? RowChange::Old::key : RowChange::Old::full;
    take_cells(in, old_cells);
    if (!change.has_new) return change;
    tag = in.take_char();
  }
  if (tag != 'N' || !change.has_new) throw_unknown("kind of row here", tag);
  take_cells(in, new_cells);
  return change;
}

Relation take_relation(ByteReader& in) {
  Relation relation{.oid = take_oid(in)};
  relation.name.schema = in.take_c_string();
  if (relation.name.schema.empty()) relation.name.schema = "pg_catalog";
  relation.name.table = in.take_c_string();
  relation.identity = in.take_char();
  for (auto count = in.take_big_endian<std::uint16_t>(); count > 0; --count) {
    Relation::Column& column = relation.columns.emplace_back();
    column.in_identity = (in.take_big_endian<std::uint8_t>() & 1U) != 0;
    column.name = in.take_c_string();
    column.type = take_oid(in);
    column.modifier = in.take_big_endian<std::int32_t>();
  }
  return relation;
}

Truncate take_truncate(ByteReader& in) {
  auto count = in.take_big_endian<std::uint32_t>();
  // Skip the flags for CASCADE and RESTART IDENTITY. The list has every table that a cascade reached.
  in.take(1);
  Truncate truncate;
  for (; count > 0; --count) truncate.relations.push_back(take_oid(in));
  return truncate;
}

Message take_message(ByteReader& in, Cells& old_cells, Cells& new_cells) {
  switch (const char tag = in.take_char()) {
    case 'I':
    case 'U':
    case 'D':
      return take_row_change(in, tag, old_cells, new_cells);
    case 'B':
      return Begin{take_lsn(in), take_time_us(in), in.take_big_endian<std::uint32_t>()};
    case 'C': {
      in.take(1 + 8);  // Flags, and the start of the commit record.
      const Commit commit{take_lsn(in)};
      take_time_us(in);
      return commit;
    }
    case 'O':
      return Origin{take_lsn(in), in.take_c_string()};
    case 'R':
      return take_relation(in);
    case 'Y':
      return TypeName{take_oid(in), in.take_c_string(), in.take_c_string()};
    case 'M':
      return Emitted{in.take_char() != 0, take_lsn(in), in.take_c_string(),
                     in.take(in.take_big_endian<std::uint32_t>())};
    case 'T':
      return take_truncate(in);
    default:
      throw_unknown("message", tag);
  }
}

}  // namespace

Frame parse_frame(std::string_view bytes) {
  ByteReader in(bytes);
  const char tag = in.take_char();
  if (tag != 'w' && tag != 'k') throw_unknown("frame", tag);
  Frame frame{.is_keepalive = tag == 'k', .lsn = take_lsn(in)};
  if (!frame.is_keepalive) take_lsn(in);
  frame.sent_at_us = take_time_us(in);
  if (frame.is_keepalive) frame.reply_requested = in.take_char() != 0;
  frame.message = in.rest();
  return frame;
}

std::string status_update(Lsn received, Lsn flushed, std::int64_t now_us, bool request_reply) {
  std::string bytes = "r";
  for (const std::uint64_t field :
       {received.value, flushed.value, flushed.value, static_cast<std::uint64_t>(now_us) - year_2000_us}) {
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(field >> shift);
  }
  bytes += request_reply ? '\1' : '\0';
  return bytes;
}

Message Parser::parse(std::string_view bytes) {
  ByteReader in(bytes);
  Message message = take_message(in, old_cells_, new_cells_);
  if (!in.at_end()) throw Malformed("bytes follow its end");
  return message;
}

}  // namespace tailrace::postgres::pgoutput
