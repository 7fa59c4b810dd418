#include <fmt/format.h>

#include <cstdlib>

#include "base/calendar.h"
#include "postgres/codec/values/decoders.h"
#include "postgres/codec/values/scanner.h"

namespace tailrace::postgres::codec {
namespace {

struct IntervalParts {
  std::int64_t years = 0;
  std::int64_t months = 0;
  std::int64_t days = 0;
  std::int64_t hours = 0;
  std::int64_t past_the_hour_us = 0;
};

// Reads one part, such as "-2 mons" or "+04:05:06.789".
void scan_interval_part(Scanner& scanner, IntervalParts& parts) {
  const std::int64_t sign = scanner.take('-') ? -1 : 1;
  if (sign > 0) scanner.take('+');
  const std::int64_t count = sign * scanner.number(1, 10);
  if (scanner.take(" year")) {
    parts.years = count;
  } else if (scanner.take(" mon")) {
    parts.months = count;
  } else if (scanner.take(" day")) {
    parts.days = count;
  } else {
    parts.hours = count;
    parts.past_the_hour_us = sign * scanner.past_the_hour_us();
  }
  scanner.take('s');
}

}  // namespace

Value decode_interval(std::string_view text, const Type&, Arena& arena) {
  if (text == "infinity" || text == "-infinity") return Value::of_text(text);

  constexpr int parts_max = 4;
  Scanner scanner(text);
  IntervalParts parts;
  scan_interval_part(scanner, parts);
  for (int count = 1; count < parts_max && scanner.take(' '); ++count) scan_interval_part(scanner, parts);
  if (!scanner.finished()) return Value::invalid("it is not an interval in PostgreSQL's own style");

  constexpr std::int64_t minute_us = 60 * calendar::second_us;
  const std::int64_t past_the_minute_us = parts.past_the_hour_us % minute_us;
  std::string fraction = fmt::format(".{:06}", std::abs(past_the_minute_us) % calendar::second_us);
  fraction.resize(fraction.find_last_not_of(".0") + 1);
  return Value::of_text(
      arena.copy(fmt::format("P{}Y{}M{}DT{}H{}M{}{}{}S", parts.years, parts.months, parts.days, parts.hours,
                             parts.past_the_hour_us / minute_us, past_the_minute_us < 0 ? "-" : "",
                             std::abs(past_the_minute_us) / calendar::second_us, fraction)));
}

}  // namespace tailrace::postgres::codec
