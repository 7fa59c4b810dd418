#include "format/values/temporal.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "base/calendar.h"
#include "base/text.h"

namespace tailrace::format {
namespace {

using Int64Limits = std::numeric_limits<std::int64_t>;
using calendar::day_us;
using calendar::floor_divide;
using calendar::second_us;

bool is_infinite(std::int64_t count, const Type& type) {
  if (type.kind != TypeKind::date) return count == Int64Limits::max() || count == Int64Limits::min();
  return count == std::numeric_limits<std::int32_t>::max() ||
         count == std::numeric_limits<std::int32_t>::min();
}

// ISO 8601 gives a sign to the years that four digits do not cover.
std::string date_text(std::int64_t days) {
  const auto [year, month, day] = calendar::date_of(days);
  const char* sign = year > 9999 ? "+" : "";
  return fmt::format("{}{:04}-{:02}-{:02}", year < 0 ? "-" : sign, std::abs(year), unsigned{month},
                     unsigned{day});
}

// HH:MM:SS and a fraction. Without `decimals`, the fraction has as many digits as the value needs.
std::string clock_text(std::int64_t time_us, std::optional<int> decimals) {
  const std::int64_t seconds = std::abs(time_us / second_us);
  std::string fraction = fmt::format("{:06}", std::abs(time_us % second_us));
  fraction.resize(decimals ? std::clamp(*decimals, 0, 6) : fraction.find_last_not_of('0') + 1);
  return fmt::format("{}{:02}:{:02}:{:02}{}{}", time_us < 0 ? "-" : "", seconds / 3600, seconds / 60 % 60,
                     seconds % 60, fraction.empty() ? "" : ".", fraction);
}

std::string timestamp_text(std::int64_t time_us, char separator, std::optional<int> decimals) {
  return date_text(floor_divide(time_us, day_us)) + separator +
         clock_text(calendar::floor_remainder(time_us, day_us), decimals);
}

Value infinity_text(std::int64_t count) {
  return Value::of_text(count > 0 ? "infinity" : "-infinity");
}

}  // namespace

Value in_milliseconds(const Value& value, const Type& type, Arena&) {
  if (is_infinite(value.integer(), type)) return value;
  const std::int64_t count = floor_divide(value.integer(), 1000);
  if (type.kind == TypeKind::time && count != static_cast<std::int32_t>(count))
    return Value::invalid("its milliseconds do not fit in 32 bits");
  return Value::of_integer(count);
}

Value in_nanoseconds(const Value& value, const Type& type, Arena&) {
  if (is_infinite(value.integer(), type)) return value;
  std::int64_t count = 0;
  if (__builtin_mul_overflow(value.integer(), 1000, &count))
    return Value::invalid("its nanoseconds do not fit in 64 bits");
  return Value::of_integer(count);
}

Value as_iso_text(const Value& value, const Type& type, Arena& arena) {
  const std::int64_t count = value.integer();
  if (is_infinite(count, type)) return infinity_text(count);
  if (type.kind == TypeKind::date) return Value::of_text(arena.copy(date_text(count) + 'Z'));
  if (type.kind == TypeKind::timestamp)
    return Value::of_text(arena.copy(timestamp_text(count, 'T', {}) + 'Z'));
  if (count < 0 || count > day_us) return Value::invalid("it is not a time of day");
  return Value::of_text(arena.copy(clock_text(count, {}) + 'Z'));
}

Value as_sql_text(const Value& value, const Type& type, Arena& arena) {
  if (type.kind == TypeKind::zoned_timestamp) {
    std::string text(value.text().substr(0, value.text().find('Z')));
    std::ranges::replace(text, 'T', ' ');
    return Value::of_text(arena.copy(text));
  }
  const std::int64_t count = value.integer();
  if (is_infinite(count, type)) return infinity_text(count);
  if (type.kind == TypeKind::date) return Value::of_text(arena.copy(date_text(count)));
  if (type.kind == TypeKind::timestamp)
    return Value::of_text(arena.copy(timestamp_text(count, ' ', type.precision)));
  return Value::of_text(arena.copy(clock_text(count, count % second_us == 0 ? 0 : type.precision)));
}

Value interval_in_microseconds(const Value& value, const Type&, Arena&) {
  std::string_view rest = value.text();
  if (!rest.starts_with('P'))
    return Value::of_integer(rest.starts_with('-') ? Int64Limits::min() : Int64Limits::max());
  rest.remove_prefix(1);
  const auto take = [&](std::string_view end) {
    const std::string_view part = rest.substr(0, rest.find(end));
    rest.remove_prefix(std::min(rest.size(), part.size() + end.size()));
    return part;
  };
  constexpr std::int64_t month_us = 1461 * day_us / 48;  // Debezium's: a twelfth of 365.25 days.
  __int128 total = 0;  // Parts can overflow 64 bits while their sum does not.
  for (const auto& [end, unit_us] : {std::pair{"Y", 12 * month_us},
                                     {"M", month_us},
                                     {"DT", day_us},
                                     {"H", 3600 * second_us},
                                     {"M", 60 * second_us}}) {
    total += static_cast<__int128>(parse_integer<std::int64_t>(take(end)).value_or(0)) * unit_us;
  }
  const std::string_view seconds = take("S");
  const std::size_t point = std::min(seconds.find('.'), seconds.size());
  std::string fraction(seconds.substr(std::min(point + 1, seconds.size())));
  fraction.resize(6, '0');
  total += parse_integer<std::int64_t>(std::string(seconds.substr(0, point)) + fraction).value_or(0);
  if (total <= Int64Limits::min() || total >= Int64Limits::max())
    return Value::invalid("its microseconds do not fit in 64 bits");
  return Value::of_integer(static_cast<std::int64_t>(total));
}

}  // namespace tailrace::format
