#include "mysql/codec/values/temporal.h"

#include <array>
#include <chrono>

#include "base/byte_reader.h"
#include "base/digits.h"

namespace tailrace::mysql {
namespace {

constexpr std::int64_t second_us = 1'000'000;
constexpr std::int64_t day_us = 86'400 * second_us;
// The microseconds that the last digit stands for, by the number of decimals.
constexpr std::array<std::int64_t, 7> last_digit_us{1'000'000, 100'000, 10'000, 1000, 100, 10, 1};
constexpr std::string_view no_such_date = "the calendar has no such date";

std::int64_t clock_us(std::uint64_t hours, std::uint64_t minutes, std::uint64_t seconds) {
  return static_cast<std::int64_t>((hours * 60 + minutes) * 60 + seconds) * second_us;
}

// From the decimal digits HHMMSS.
std::int64_t clock_digits_us(std::uint64_t digits) {
  return clock_us(digits / 10000, digits / 100 % 100, digits % 100);
}

// From (year * 13 + month) * 32 + day.
DateTime of_day_number(std::uint64_t number, std::int64_t time_us) {
  return {static_cast<unsigned>(number / 32 / 13), static_cast<unsigned>(number / 32 % 13),
          static_cast<unsigned>(number % 32), time_us};
}

// Each byte holds two decimals.
std::int64_t fraction_us(std::uint64_t fraction, std::size_t bytes) {
  return static_cast<std::int64_t>(fraction) * last_digit_us[2 * bytes];
}

DateTime of_unix_time(std::uint32_t seconds, std::int64_t past_us) {
  if (seconds == 0 && past_us == 0) return {};
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{seconds / 86'400}}};
  return {static_cast<unsigned>(static_cast<int>(date.year())), static_cast<unsigned>(date.month()),
          static_cast<unsigned>(date.day()), seconds % 86'400 * second_us + past_us};
}

template <std::size_t Count>
char* put_part(char* out, std::uint64_t number, char after) {
  out = put_digits<Count>(out, number);
  *out = after;
  return out + 1;
}

// Reads the parts of a date or time, each of up to six digits. They are too short to be worth a call.
class PartReader {
 public:
  unsigned read(std::string_view digits) {
    unsigned number = 0;
    has_failed_ |= digits.empty();
    for (const char c : digits) {
      // One byte, so that even a part that fails is too small to overflow a time.
      const auto digit = static_cast<std::uint8_t>(c - '0');
      has_failed_ |= digit > 9;
      number = number * 10 + digit;
    }
    return number;
  }
  bool has_failed() const { return has_failed_; }

 private:
  bool has_failed_ = false;
};

}  // namespace

std::optional<DateTime> parse_datetime(std::string_view text) {
  if (text.size() < 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  PartReader parts;
  DateTime moment{parts.read(text.substr(0, 4)), parts.read(text.substr(5, 2)),
                  parts.read(text.substr(8, 2))};
  if (parts.has_failed()) return std::nullopt;
  if (text.size() == 10) return moment;
  const std::optional<std::int64_t> time_us = parse_time_us(text.substr(11));
  if (text[10] != ' ' || !time_us) return std::nullopt;
  moment.time_us = *time_us;
  return moment;
}

std::optional<std::int64_t> parse_time_us(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  const std::size_t colon = text.find(':');
  if (colon > 3 || text.size() < colon + 6 || text[colon + 3] != ':') return std::nullopt;
  PartReader parts;
  std::int64_t time_us = clock_us(parts.read(text.substr(0, colon)), parts.read(text.substr(colon + 1, 2)),
                                  parts.read(text.substr(colon + 4, 2)));
  if (const std::string_view rest = text.substr(colon + 6); !rest.empty()) {
    if (rest[0] != '.' || rest.size() > 7) return std::nullopt;
    time_us += parts.read(rest.substr(1)) * last_digit_us[rest.size() - 1];
  }
  if (parts.has_failed()) return std::nullopt;
  return negative ? -time_us : time_us;
}

DateTime unpack_date(std::string_view bytes) {
  const auto number = ByteReader(bytes).take_little_endian<unsigned>(3);
  return {number >> 9U, number >> 5U & 15U, number & 31U};
}

DateTime unpack_datetime(std::string_view bytes) {
  ByteReader reader(bytes);
  DateTime moment = datetime_of_number((reader.take_big_endian(5) ^ 0x80'0000'0000U) << 24U);
  moment.time_us += fraction_us(reader.take_big_endian(bytes.size() - 5), bytes.size() - 5);
  return moment;
}

DateTime unpack_timestamp(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto seconds = reader.take_big_endian<std::uint32_t>();
  return of_unix_time(seconds, fraction_us(reader.take_big_endian(bytes.size() - 4), bytes.size() - 4));
}

// The seconds and the fraction form one number with a bias, so the sign is removed before they are split.
std::int64_t unpack_time_us(std::string_view bytes) {
  const std::size_t fraction_bytes = bytes.size() - 3;
  const std::int64_t unit = std::int64_t{1} << 8 * fraction_bytes;
  const std::int64_t number =
      ByteReader(bytes).take_big_endian<std::int64_t>(bytes.size()) - 0x80'0000 * unit;
  const std::int64_t size = std::abs(number);
  const std::int64_t time_us =
      time_us_of_number(size / unit << 24U) + fraction_us(size % unit, fraction_bytes);
  return number < 0 ? -time_us : time_us;
}

std::size_t old_datetime_bytes(unsigned decimals) {
  return std::array<std::size_t, 7>{8, 6, 6, 7, 7, 7, 8}[decimals];
}

std::size_t old_time_bytes(unsigned decimals) {
  return std::array<std::size_t, 7>{3, 4, 4, 5, 5, 5, 6}[decimals];
}

DateTime unpack_old_datetime(std::string_view bytes, unsigned decimals) {
  ByteReader reader(bytes);
  if (decimals > 0) {
    const std::uint64_t number_us = reader.take_big_endian(bytes.size()) * last_digit_us[decimals];
    return of_day_number(number_us / day_us, static_cast<std::int64_t>(number_us % day_us));
  }
  const std::uint64_t digits = reader.take_little_endian();
  const std::uint64_t date = digits / 1'000'000;
  return {static_cast<unsigned>(date / 10000), static_cast<unsigned>(date / 100 % 100),
          static_cast<unsigned>(date % 100), clock_digits_us(digits % 1'000'000)};
}

DateTime unpack_old_timestamp(std::string_view bytes, unsigned decimals) {
  ByteReader reader(bytes);
  if (decimals == 0) return of_unix_time(reader.take_little_endian<std::uint32_t>(), 0);
  const auto seconds = reader.take_big_endian<std::uint32_t>();
  return of_unix_time(seconds,
                      reader.take_big_endian<std::int64_t>(bytes.size() - 4) * last_digit_us[decimals]);
}

std::int64_t unpack_old_time_us(std::string_view bytes, unsigned decimals) {
  ByteReader reader(bytes);
  if (decimals > 0)
    return reader.take_big_endian<std::int64_t>(bytes.size()) * last_digit_us[decimals] - clock_us(839, 0, 0);
  const std::uint64_t digits = reader.take_little_endian(3);
  return digits < 0x80'0000 ? clock_digits_us(digits) : -clock_digits_us(0x100'0000 - digits);
}

DateTime datetime_of_number(std::uint64_t number) {
  constexpr std::uint64_t time_bits = 41;
  const auto time = static_cast<std::int64_t>(number & ((std::uint64_t{1} << time_bits) - 1));
  return of_day_number(number >> time_bits, time_us_of_number(time));
}

std::int64_t time_us_of_number(std::int64_t number) {
  const std::uint64_t size = number < 0 ? -static_cast<std::uint64_t>(number) : number;
  const std::int64_t time_us = clock_us(size >> 36U & 1023U, size >> 30U & 63U, size >> 24U & 63U) +
                               static_cast<std::int64_t>(size & 0xFF'FFFFU);
  return number < 0 ? -time_us : time_us;
}

Value days_since_1970(const DateTime& moment) {
  if (moment.year > 9999 || moment.time_us < 0 || moment.time_us >= day_us)
    return Value::invalid(no_such_date);
  const std::chrono::year_month_day date{std::chrono::year{static_cast<int>(moment.year)},
                                         std::chrono::month{moment.month}, std::chrono::day{moment.day}};
  if (!date.ok()) return Value::invalid(no_such_date);
  return Value::of_integer(std::chrono::sys_days{date}.time_since_epoch().count());
}

Value microseconds_since_1970(const DateTime& moment) {
  const Value days = days_since_1970(moment);
  return days.kind() == Value::Kind::integer ? Value::of_integer(days.integer() * day_us + moment.time_us)
                                             : days;
}

Value iso_timestamp(const DateTime& moment, unsigned decimals, Arena& arena) {
  if (const Value days = days_since_1970(moment); days.kind() == Value::Kind::invalid) return days;
  const auto seconds = static_cast<unsigned>(moment.time_us / second_us);
  char* const start = arena.allocate(sizeof "1970-01-01T00:00:00.000000Z");
  char* out = put_part<4>(start, moment.year, '-');
  out = put_part<2>(out, moment.month, '-');
  out = put_part<2>(out, moment.day, 'T');
  out = put_part<2>(out, seconds / 3600, ':');
  out = put_part<2>(out, seconds / 60 % 60, ':');
  out = put_digits<2>(out, seconds % 60);
  if (decimals > 0) {
    *out++ = '.';
    put_digits<6>(out, moment.time_us % second_us);
    out += decimals;
  }
  *out++ = 'Z';
  return Value::of_text({start, out});
}

}  // namespace tailrace::mysql
