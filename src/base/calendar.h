#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

// The Gregorian calendar for any year. <chrono> does the work, but it ends at the year 32767, and PostgreSQL
// does not. The calendar repeats every 400 years, so dates are moved into range by whole cycles and back.
namespace tailrace::calendar {

inline constexpr std::int64_t second_us = 1'000'000;
inline constexpr std::int64_t hour_us = 3600 * second_us;
inline constexpr std::int64_t day_us = 24 * hour_us;

inline constexpr std::int64_t cycle_years = 400;
inline constexpr std::int64_t cycle_days = 146'097;

// Division that rounds down, and its remainder, which is never negative. `divisor` is positive.
constexpr std::int64_t floor_divide(std::int64_t dividend, std::int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}
constexpr std::int64_t floor_remainder(std::int64_t dividend, std::int64_t divisor) {
  return dividend % divisor + (dividend % divisor < 0 ? divisor : 0);
}

struct Date {
  std::int64_t year = 1970;  // 0 is 1 BC.
  std::uint8_t month = 1;
  std::uint8_t day = 1;

  bool operator==(const Date&) const = default;
};

// Returns nothing for a date that does not exist, such as February 30.
constexpr std::optional<std::int64_t> days_since_1970(const Date& date) {
  const std::chrono::year_month_day moved{
      std::chrono::year(static_cast<int>(floor_remainder(date.year, cycle_years))),
      std::chrono::month(date.month), std::chrono::day(date.day)};
  if (!moved.ok()) return std::nullopt;
  return std::chrono::sys_days(moved).time_since_epoch().count() +
         floor_divide(date.year, cycle_years) * cycle_days;
}

// The inverse of days_since_1970().
constexpr Date date_of(std::int64_t days) {
  const std::chrono::year_month_day moved{
      std::chrono::sys_days(std::chrono::days(floor_remainder(days, cycle_days)))};
  return {static_cast<int>(moved.year()) + floor_divide(days, cycle_days) * cycle_years,
          static_cast<std::uint8_t>(static_cast<unsigned>(moved.month())),
          static_cast<std::uint8_t>(static_cast<unsigned>(moved.day()))};
}

}  // namespace tailrace::calendar
