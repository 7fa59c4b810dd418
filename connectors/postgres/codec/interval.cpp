#include <limits>

#include "postgres/codec/calendar.h"
#include "postgres/codec/decoders.h"
#include "postgres/codec/scanner.h"

namespace tailrace::postgres::codec {
namespace {

// Parts of opposite sign can each overflow 64 bits while their sum does not.
using WideMicroseconds = __int128;

// Debezium's month: a twelfth of 365.25 days.
constexpr std::int64_t month_us = 1461 * day_us / 48;

// "-2 mons" or "+04:05:06.789".
WideMicroseconds scan_interval_part(Scanner& scanner) {
  const bool negative = scanner.take('-');
  if (!negative) scanner.take('+');
  const WideMicroseconds count = scanner.number(1, 10);
  WideMicroseconds part = 0;
  if (scanner.take(" year")) {
    part = count * 12 * month_us;
  } else if (scanner.take(" mon")) {
    part = count * month_us;
  } else if (scanner.take(" day")) {
    part = count * day_us;
  } else {
    part = count * hour_us + scanner.past_the_hour_us();
  }
  scanner.take('s');
  return negative ? -part : part;
}

}  // namespace

Value decode_interval(std::string_view text, const Type&, Arena&) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (text == "infinity") return Value::of_integer(Limits::max());
  if (text == "-infinity") return Value::of_integer(Limits::min());

  constexpr int parts_max = 4;
  Scanner scanner(text);
  WideMicroseconds total = scan_interval_part(scanner);
  for (int parts = 1; parts < parts_max && scanner.take(' '); ++parts) total += scan_interval_part(scanner);
  if (!scanner.finished()) return Value::invalid("it is not an interval in PostgreSQL's own style");
  if (total <= Limits::min() || total >= Limits::max())
    return Value::invalid("its microseconds do not fit in 64 bits");
  return Value::of_integer(static_cast<std::int64_t>(total));
}

}  // namespace tailrace::postgres::codec
