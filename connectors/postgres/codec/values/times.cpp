#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>

#include "base/calendar.h"
#include "base/digits.h"
#include "postgres/codec/values/decoders.h"
#include "postgres/codec/values/scanner.h"

namespace tailrace::postgres::codec {
namespace {

using calendar::day_us;
using calendar::hour_us;
using calendar::second_us;

constexpr std::size_t iso_bytes_max = 40;

// A point in time, in UTC.
struct Moment {
  std::int64_t days = 0;     // Since 1970.
  std::int64_t time_us = 0;  // Since midnight.
};

std::int64_t scan_time_us(Scanner& scanner) {
  const std::int64_t hours = scanner.number(2, 2);
  const std::int64_t time_us = hours * hour_us + scanner.past_the_hour_us();
  scanner.check(time_us <= day_us);
  return time_us;
}

// Reads an offset east of Greenwich, such as "+05", "-03:30" or "+00:53:28". Returns 0 if there is none.
std::int64_t scan_offset_us(Scanner& scanner) {
  const bool west = scanner.take('-');
  if (!west && !scanner.take('+')) return 0;
  std::int64_t offset_us = scanner.number(2, 2) * hour_us;
  if (scanner.take(':')) offset_us += scanner.number(2, 2) * 60 * second_us;
  if (scanner.take(':')) offset_us += scanner.number(2, 2) * second_us;
  scanner.check(offset_us < day_us);
  return west ? -offset_us : offset_us;
}

// Time and offset may be missing: a column's default can be a literal of a neighbouring type.
std::optional<Moment> parse_moment(std::string_view text) {
  const bool before_christ = text.ends_with(" BC");
  if (before_christ) text.remove_suffix(3);
  Scanner scanner(text);
  const std::int64_t year = scanner.number(4, 7);
  calendar::Date date{.year = before_christ ? 1 - year : year};
  scanner.expect('-');
  date.month = static_cast<std::uint8_t>(scanner.number(2, 2));
  scanner.expect('-');
  date.day = static_cast<std::uint8_t>(scanner.number(2, 2));
  std::int64_t time_us = 0;
  if (scanner.take(' ')) {
    time_us = scan_time_us(scanner);
    time_us -= scan_offset_us(scanner);
  }
  const std::optional<std::int64_t> days = calendar::days_since_1970(date);
  if (!scanner.finished() || year == 0 || !days) return std::nullopt;
  // The offset can move the time into the day before or after.
  return Moment{*days + calendar::floor_divide(time_us, day_us), calendar::floor_remainder(time_us, day_us)};
}

// Returns the largest or smallest Integer for "infinity" or "-infinity", and an invalid Value for other text.
template <typename Integer>
Value infinity_or(std::string_view text, std::string_view reason) {
  if (text == "infinity") return Value::of_integer(std::numeric_limits<Integer>::max());
  if (text == "-infinity") return Value::of_integer(std::numeric_limits<Integer>::min());
  return Value::invalid(reason);
}

// ISO 8601 gives a sign to the years that four digits do not cover.
char* put_date(char* out, const calendar::Date& date) {
  const std::int64_t year = std::abs(date.year);
  if (date.year < 0 || date.year > 9999) *out++ = date.year < 0 ? '-' : '+';
  out = year > 9999 ? put_integer(out, year) : put_digits<4>(out, year);
  *out++ = '-';
  out = put_digits<2>(out, date.month);
  *out++ = '-';
  return put_digits<2>(out, date.day);
}

char* put_time(char* out, std::int64_t time_us, int decimals) {
  const auto seconds = static_cast<unsigned>(time_us / second_us);
  out = put_digits<2>(out, seconds / 3600);
  *out++ = ':';
  out = put_digits<2>(out, seconds / 60 % 60);
  *out++ = ':';
  out = put_digits<2>(out, seconds % 60);
  if (decimals > 0) {
    *out++ = '.';
    put_digits<6>(out, time_us % second_us);
    out += std::min(decimals, 6);
  }
  *out++ = 'Z';
  return out;
}

}  // namespace

Value decode_date(std::string_view text, const Type&, Arena&) {
  const std::optional<Moment> moment = parse_moment(text);
  if (!moment) return infinity_or<std::int32_t>(text, "it is not an ISO date");
  return std::in_range<std::int32_t>(moment->days) ? Value::of_integer(moment->days)
                                                   : Value::invalid("it is too far from 1970");
}

Value decode_time(std::string_view text, const Type&, Arena&) {
  Scanner scanner(text);
  const std::int64_t time_us = scan_time_us(scanner);
  return scanner.finished() ? Value::of_integer(time_us) : Value::invalid("it is not a time of day");
}

Value decode_zoned_time(std::string_view text, const Type&, Arena& arena) {
  Scanner scanner(text);
  const std::int64_t local_us = scan_time_us(scanner);
  const std::int64_t time_us = (local_us - scan_offset_us(scanner) + day_us) % day_us;
  if (!scanner.finished()) return Value::invalid("it is not a time of day with an offset");

  int decimals = 6;
  for (std::int64_t rest = time_us; decimals > 0 && rest % 10 == 0; rest /= 10) --decimals;
  char* const start = arena.allocate(iso_bytes_max);
  const Value time = Value::of_text({start, put_time(start, time_us, decimals)});
  return time_us == local_us ? time : time.as_inexact();
}

Value decode_timestamp(std::string_view text, const Type&, Arena&) {
  const std::optional<Moment> moment = parse_moment(text);
  if (!moment) return infinity_or<std::int64_t>(text, "it is not an ISO timestamp");
  std::int64_t time_us = 0;
  if (__builtin_mul_overflow(moment->days, day_us, &time_us) ||
      __builtin_add_overflow(time_us, moment->time_us, &time_us) ||
      time_us == std::numeric_limits<std::int64_t>::max())
    return Value::invalid("its microseconds since 1970 do not fit in 64 bits");
  return Value::of_integer(time_us);
}

Value decode_zoned_timestamp(std::string_view text, const Type& type, Arena& arena) {
  const std::optional<Moment> moment = parse_moment(text);
  if (!moment) {
    const bool infinite = text == "infinity" || text == "-infinity";
    return infinite ? Value::of_text(text) : Value::invalid("it is not an ISO timestamp");
  }
  char* const start = arena.allocate(iso_bytes_max);
  char* next = put_date(start, calendar::date_of(moment->days));
  *next++ = 'T';
  return Value::of_text({start, put_time(next, moment->time_us, type.precision)});
}

}  // namespace tailrace::postgres::codec
