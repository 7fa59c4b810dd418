#include "postgres/codec/calendar.h"

#include <array>

namespace tailrace::postgres::codec {
namespace {

// In a common year, and then the length of that year.
constexpr std::array<std::int64_t, 13> days_before_month{0,   31,  59,  90,  120, 151, 181,
                                                         212, 243, 273, 304, 334, 365};

bool is_leap(std::int64_t year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

std::int64_t days_in_month(std::int64_t year, std::int64_t month) {
  return days_before_month[month] - days_before_month[month - 1] + (month == 2 && is_leap(year) ? 1 : 0);
}

constexpr std::int64_t days_before_year(std::int64_t year) {
  const std::int64_t past = year - 1;
  return past * 365 + floor_divide(past, 4) - floor_divide(past, 100) + floor_divide(past, 400);
}

}  // namespace

bool exists(const CivilDate& date) {
  return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
         date.day <= days_in_month(date.year, date.month);
}

std::int64_t days_since_1970(const CivilDate& date) {
  const std::int64_t leap_day = date.month > 2 && is_leap(date.year) ? 1 : 0;
  return days_before_year(date.year) - days_before_year(1970) + days_before_month[date.month - 1] + leap_day +
         date.day - 1;
}

CivilDate day_before(const CivilDate& date) {
  if (date.day > 1) return {date.year, date.month, date.day - 1};
  if (date.month > 1) return {date.year, date.month - 1, days_in_month(date.year, date.month - 1)};
  return {date.year - 1, 12, 31};
}

CivilDate day_after(const CivilDate& date) {
  if (date.day < days_in_month(date.year, date.month)) return {date.year, date.month, date.day + 1};
  if (date.month < 12) return {date.year, date.month + 1, 1};
  return {date.year + 1, 1, 1};
}

}  // namespace tailrace::postgres::codec
