#include <gtest/gtest.h>

#include "codec_fixture.h"

namespace tailrace::postgres::codec_test {
namespace {

TEST(DateCodec, CoversPostgresWholeRange) {
  EXPECT_EQ(decoded(oid::date, "4714-11-24 BC"), "-2440588");
  EXPECT_EQ(decoded(oid::date, "5874897-12-31"), "2145042905");
  EXPECT_EQ(decoded(oid::date, "-infinity"), "-2147483648");
}

TEST(DateCodec, RefusesDaysThatDoNotExist) {
  for (const char* text : {"", "2023-02-29", "1900-02-29", "2024-13-01", "2024-00-01", "2024-01-00",
                           "0000-01-01", "9999999-01-01", "01/02/2024"})
    EXPECT_EQ(decoded(oid::date, text), "invalid") << text;
}

TEST(TimeCodec, EndsAtTwentyFour) {
  EXPECT_EQ(decoded(oid::time, "24:00:00"), "86400000000");
  EXPECT_EQ(decoded(oid::time, "24:00:00", 0), "86400000");
  for (const char* text : {"24:00:00.000001", "10:60:00", "10:00", "10:00:00.", "10:00:00.1234567"})
    EXPECT_EQ(decoded(oid::time, text), "invalid") << text;
}

TEST(ZonedTimeCodec, WrapsAroundMidnight) {
  EXPECT_EQ(decoded(oid::timetz, "01:00:00+02"), R"("23:00:00Z")");
  EXPECT_EQ(decoded(oid::timetz, "24:00:00-15:59:59"), R"("15:59:59Z")");
  EXPECT_EQ(decoded(oid::timetz, "00:00:00.000001+00"), R"("00:00:00.000001Z")");
}

TEST(TimestampCodec, CountsBackwardsBefore1970) {
  EXPECT_EQ(decoded(oid::timestamp, "1969-12-31 23:59:59.5"), "-500000");
  EXPECT_EQ(decoded(oid::timestamp, "0001-12-31 00:00:00 BC"), "-62135683200000000");
  EXPECT_EQ(decoded(oid::timestamp, "-infinity"), "-9223372036854775808");
}

TEST(TimestampCodec, RefusesWhatWouldOverflowOrPassForInfinity) {
  EXPECT_EQ(decoded(oid::timestamp, "294247-01-10 04:00:54.775806"), "9223372036854775806");
  EXPECT_EQ(decoded(oid::timestamp, "294247-01-10 04:00:54.775807"), "invalid");
  EXPECT_EQ(decoded(oid::timestamp, "294276-12-31 23:59:59.999999"), "invalid");
}

TEST(ZonedTimestampCodec, SignsYearsOutsideFourDigits) {
  EXPECT_EQ(decoded(oid::timestamptz, "294276-12-31 23:59:59.999999+00"),
            R"("+294276-12-31T23:59:59.999999Z")");
  EXPECT_EQ(decoded(oid::timestamptz, "0001-01-01 00:00:00+00 BC", 0), R"("0000-01-01T00:00:00Z")");
  EXPECT_EQ(decoded(oid::timestamptz, "0044-03-15 12:00:00.5+00 BC", 1), R"("-0043-03-15T12:00:00.5Z")");
  EXPECT_EQ(decoded(oid::timestamptz, "-infinity"), R"("-infinity")");
}

TEST(ZonedTimestampCodec, MovesAnyOffsetToUtc) {
  EXPECT_EQ(decoded(oid::timestamptz, "2024-03-01 00:00:00+00:53:28", 0), R"("2024-02-29T23:06:32Z")");
  EXPECT_EQ(decoded(oid::timestamptz, "2023-12-31 22:00:00-03:30", 0), R"("2024-01-01T01:30:00Z")");
}

TEST(IntervalCodec, GivesEachPartItsOwnSign) {
  EXPECT_EQ(decoded(oid::interval, "1 mon"), "2629800000000");
  EXPECT_EQ(decoded(oid::interval, "-00:00:00.000001"), "-1");
  EXPECT_EQ(decoded(oid::interval, "-1 years -2 mons +3 days -04:05:06.5"), "-36572706500000");
}

TEST(IntervalCodec, KeepsTheEndsOfTheRangeForTheInfinities) {
  EXPECT_EQ(decoded(oid::interval, "infinity"), "9223372036854775807");
  EXPECT_EQ(decoded(oid::interval, "-infinity"), "-9223372036854775808");
  EXPECT_EQ(decoded(oid::interval, "2562047788:00:54.775806"), "9223372036854775806");
  EXPECT_EQ(decoded(oid::interval, "2562047788:00:54.775807"), "invalid");
  EXPECT_EQ(decoded(oid::interval, "-178000000 years"), "invalid");
}

TEST(IntervalCodec, AllowsHugePartsThatCancel) {
  EXPECT_EQ(decoded(oid::interval, "4000000 years -1461000000 days"), "0");
}

TEST(IntervalCodec, RefusesOtherStyles) {
  for (const char* text : {"", "P1D", "@ 1 day", "1-2", "1 day "})
    EXPECT_EQ(decoded(oid::interval, text), "invalid") << text;
}

}  // namespace
}  // namespace tailrace::postgres::codec_test
