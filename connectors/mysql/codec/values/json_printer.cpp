#include "mysql/codec/values/json_printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <type_traits>

#include "base/byte_reader.h"
#include "base/digits.h"
#include "base/json_escapes.h"
#include "base/text.h"
#include "model/json_string.h"
#include "mysql/codec/values/field_type.h"
#include "mysql/codec/values/packed_decimal.h"
#include "mysql/codec/values/temporal.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t json_scalar_bytes_max = 96;
constexpr std::size_t kept_scratch_bytes_max = 1U << 20U;

Buffer& json_scratch() {
  thread_local Buffer buffer;
  return buffer;
}

template <typename... Arguments>
void print_formatted(Buffer& out, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  out.end_at(
      fmt::format_to(out.reserve(json_scalar_bytes_max), format, std::forward<Arguments>(arguments)...));
}

template <typename Integer>
void print_integer(Buffer& out, ByteReader& reader) {
  const auto number = reader.take_little_endian<Integer>();
  if constexpr (std::is_signed_v<Integer>)
    out.end_at(put_integer(out.reserve(integer_room), number));
  else
    out.end_at(put_unsigned(out.reserve(integer_room), number));
}

// Takes a string and the length before it. Each byte of the length holds seven bits, the lowest first.
std::string_view take_json_bytes(ByteReader& reader) {
  std::uint64_t size = 0;
  for (unsigned shift = 0; shift < 35; shift += 7) {
    const std::uint8_t byte = reader.take_byte();
    size |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return reader.take(size);
  }
  throw Malformed("a length in a JSON value does not end");
}

// The server leaves characters of four bytes as they are.
char* put_servers_escape(char* out, std::string_view& text) {
  const char c = text.front();
  text.remove_prefix(1);
  if (const char letter = short_json_escape(c)) {
    *out++ = '\\';
    *out++ = letter;
  } else if (static_cast<unsigned char>(c) >= four_byte_lead) {
    *out++ = c;
  } else {
    out = fmt::format_to(out, "\\u{:04x}", static_cast<int>(c));
  }
  return out;
}

void print_string(Buffer& out, std::string_view text) {
  write_json_string(out, text, put_servers_escape);
}

// Prints the shortest digits that read back as the same number. Like the server, it uses an exponent below
// 1e-15, and for whole numbers from 1e15 up.
void print_real(Buffer& out, double value) {
  if (!std::isfinite(value)) throw Malformed("a number in a JSON value is not finite");
  char* const start = out.reserve(json_scalar_bytes_max);
  char* const limit = start + json_scalar_bytes_max;
  const double size = std::abs(value);
  const bool whole = value == std::trunc(value);
  if (size == 0 || (size >= 1e-15 && (size < 1e15 || !whole))) {
    out.end_at(std::to_chars(start, limit, value, std::chars_format::fixed).ptr);
    if (whole) out.append(".0");
    return;
  }
  out.end_at(std::remove(start, std::to_chars(start, limit, value, std::chars_format::scientific).ptr, '+'));
}

void print_clock(Buffer& out, std::int64_t time_us) {
  const std::int64_t seconds = std::abs(time_us) / 1'000'000;
  print_formatted(out, "{}{:02}:{:02}:{:02}.{:06}", time_us < 0 ? "-" : "", seconds / 3600, seconds / 60 % 60,
                  seconds % 60, std::abs(time_us) % 1'000'000);
}

// The server breaks base64 into lines of 76 characters.
void print_base64(Buffer& out, std::string_view bytes) {
  constexpr std::size_t line_bytes = 57;
  for (std::size_t at = 0; at < bytes.size(); at += line_bytes) {
    if (at > 0) out.append("\\n");
    out.end_at(put_base64(out.reserve(base64_room(line_bytes)), bytes.substr(at, line_bytes)));
  }
}

void print_opaque(Buffer& out, ByteReader& outer) {
  const auto type = static_cast<FieldType>(outer.take_byte());
  ByteReader reader(take_json_bytes(outer));
  if (type == FieldType::decimal) {
    const unsigned digits = reader.take_byte();
    const unsigned scale = reader.take_byte();
    if (digits > decimal_digits_max || scale > digits) throw Malformed("a decimal has a wrong size");
    out.end_at(put_packed_decimal(out.reserve(digits + 3), reader.rest(), digits, scale));
    return;
  }
  out.append('"');
  if (type == FieldType::old_time) {
    print_clock(out, time_us_of_number(reader.take_little_endian<std::int64_t>()));
  } else if (type == FieldType::date || type == FieldType::old_datetime || type == FieldType::old_timestamp) {
    const DateTime moment = datetime_of_number(reader.take_little_endian());
    print_formatted(out, "{:04}-{:02}-{:02}", moment.year, moment.month, moment.day);
    if (type != FieldType::date) {
      out.append(' ');
      print_clock(out, moment.time_us);
    }
  } else {
    print_formatted(out, "base64:type{}:", static_cast<int>(type));
    print_base64(out, reader.rest());
  }
  out.append('"');
}

void print_scalar(Buffer& out, const JsonValue& value) {
  ByteReader reader(value.bytes);
  switch (value.type) {
    case JsonType::literal: {
      constexpr std::array<std::string_view, 3> literals{"null", "true", "false"};
      const std::size_t index = reader.take_byte();
      if (index >= literals.size()) throw Malformed("a JSON value has an unknown literal");
      out.append(literals[index]);
      break;
    }
    case JsonType::int16:
      print_integer<std::int16_t>(out, reader);
      break;
    case JsonType::uint16:
      print_integer<std::uint16_t>(out, reader);
      break;
    case JsonType::int32:
      print_integer<std::int32_t>(out, reader);
      break;
    case JsonType::uint32:
      print_integer<std::uint32_t>(out, reader);
      break;
    case JsonType::int64:
      print_integer<std::int64_t>(out, reader);
      break;
    case JsonType::uint64:
      print_integer<std::uint64_t>(out, reader);
      break;
    case JsonType::real:
      print_real(out, std::bit_cast<double>(reader.take_little_endian()));
      break;
    case JsonType::string:
      print_string(out, take_json_bytes(reader));
      break;
    case JsonType::opaque:
      print_opaque(out, reader);
      break;
    default:
      throw Malformed("a JSON value has an unknown type");
  }
}

}  // namespace

// A stored byte prints as at most six characters, which is the length of an escape.
JsonPrinter::JsonPrinter(std::size_t stored_bytes)
    : out_(json_scratch()), text_bytes_max_(6 * stored_bytes + json_scalar_bytes_max) {
  out_.clear();
}

void JsonPrinter::print(const JsonValue& value, int depth) {
  if (out_.size() > text_bytes_max_) throw Malformed("the items of a JSON value overlap");
  if (!value.is_container()) {
    print_scalar(out_, value);
    return;
  }
  if (depth >= json_depth_max) throw Malformed("a JSON value is nested too deeply");
  const JsonContainer container(value);
  const bool is_object = value.is_object();
  open(is_object);
  for (std::size_t i = 0; i < container.size(); ++i) {
    begin_item(is_object, i, is_object ? container.key(i) : std::string_view());
    print(container.item(i), depth + 1);
  }
  close(is_object);
}

void JsonPrinter::begin_item(bool is_object, std::size_t index, std::string_view key) {
  if (index > 0) out_.append(", ");
  if (!is_object) return;
  print_string(out_, key);
  out_.append(": ");
}

Value JsonPrinter::finish(Arena& arena) {
  const Value text = is_utf8(out_.view()) ? Value::of_text(arena.copy(out_.view()))
                                          : Value::invalid("it holds text that is not UTF-8");
  if (out_.capacity() > kept_scratch_bytes_max) out_ = Buffer();
  return text;
}

Value json_text(std::string_view document, Arena& arena) {
  JsonPrinter printer(document.size());
  printer.print(json_root(document));
  return printer.finish(arena);
}

}  // namespace tailrace::mysql
