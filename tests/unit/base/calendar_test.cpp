#include "base/calendar.h"

#include <gtest/gtest.h>

namespace tailrace::calendar {
namespace {

TEST(Calendar, AgreesWithTheStandardLibraryAcrossCycles) {
  using namespace std::chrono;
  for (sys_days today = year(-401) / 1 / 1; today < sys_days(year(2) / 1 / 1); today += days(1)) {
    const year_month_day expected(today);
    const Date date = date_of(today.time_since_epoch().count());
    ASSERT_EQ(year(static_cast<int>(date.year)) / month(date.month) / day(date.day), expected);
    ASSERT_EQ(days_since_1970(date), today.time_since_epoch().count());
  }
}

TEST(Calendar, ReachesYearsThatTheStandardLibraryDoesNot) {
  const Date last_of_postgres{5'874'897, 12, 31};
  EXPECT_EQ(days_since_1970(last_of_postgres), 2'145'042'905);
  EXPECT_EQ(date_of(2'145'042'905), last_of_postgres);
  EXPECT_NE(days_since_1970({100'000, 2, 29}), std::nullopt);
  EXPECT_EQ(days_since_1970({100'100, 2, 29}), std::nullopt);
}

}  // namespace
}  // namespace tailrace::calendar
