#pragma once

#include <cstdint>

// The Gregorian calendar, extended backwards. <chrono> ends at the year 32767, and PostgreSQL does not.
namespace tailrace::postgres::codec {

inline constexpr std::int64_t second_us = 1'000'000;
inline constexpr std::int64_t hour_us = 3600 * second_us;
inline constexpr std::int64_t day_us = 24 * hour_us;

struct CivilDate {
  std::int64_t year = 1970;  // 0 is 1 BC.
  std::int64_t month = 1;
  std::int64_t day = 1;
};

// `divisor` is positive.
constexpr std::int64_t floor_divide(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

bool exists(const CivilDate& date);

// The rest want a date that exists.
std::int64_t days_since_1970(const CivilDate& date);
CivilDate day_before(const CivilDate& date);
CivilDate day_after(const CivilDate& date);

}  // namespace tailrace::postgres::codec
