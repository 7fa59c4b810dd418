#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

#include "fixture.h"
#include "format/values/converter.h"
#include "format/values/decimal.h"

namespace tailrace::format {
namespace {

using namespace std::string_literals;

std::string unscaled_bytes(std::string_view decimal, int scale) {
  Arena arena;
  const Value value = decimal_as_unscaled(decimal, scale, arena);
  return value.kind() == Value::Kind::text ? std::string(value.text()) : "invalid";
}

// Numbers of any size are compared by their remainders.
constexpr std::int64_t modulus = 1'000'000'007;

std::int64_t remainder_of_bytes(std::string_view bytes) {
  std::int64_t remainder = static_cast<unsigned char>(bytes[0]) >= 0x80 ? modulus - 1 : 0;
  for (const char byte : bytes) remainder = (remainder * 256 + static_cast<unsigned char>(byte)) % modulus;
  return remainder;
}

std::int64_t remainder_of_digits(std::string_view decimal) {
  std::int64_t remainder = 0;
  for (const char c : decimal)
    if (c != '-' && c != '.') remainder = (remainder * 10 + (c - '0')) % modulus;
  return decimal.starts_with('-') ? (modulus - remainder) % modulus : remainder;
}

TEST(PreciseDecimal, TakesTheFewestBytesThatKeepItsSign) {
  EXPECT_EQ(unscaled_bytes("0", 0), "\0"s);
  EXPECT_EQ(unscaled_bytes("-0.00", 2), "\0"s);
  EXPECT_EQ(unscaled_bytes("1.27", 2), "\x7F");
  EXPECT_EQ(unscaled_bytes("1.28", 2), "\0\x80"s);
  EXPECT_EQ(unscaled_bytes("-1", 0), "\xFF");
  EXPECT_EQ(unscaled_bytes("-128", 0), "\x80");
  EXPECT_EQ(unscaled_bytes("-129", 0), "\xFF\x7F");
  EXPECT_EQ(unscaled_bytes("4294967295", 0), "\0\xFF\xFF\xFF\xFF"s);
  EXPECT_EQ(unscaled_bytes("-4294967296", 0), "\xFF\0\0\0\0"s);
}

TEST(PreciseDecimal, DropsTheZerosOfANegativeScale) {
  EXPECT_EQ(unscaled_bytes("-100", -2), "\xFF");
  EXPECT_EQ(unscaled_bytes("0", -2), "\0"s);
}

TEST(PreciseDecimal, NeverRounds) {
  EXPECT_EQ(unscaled_bytes("1.234", 2), "invalid");
  EXPECT_EQ(unscaled_bytes("150", -2), "invalid");
}

TEST(PreciseDecimal, HoldsNoSpecialValue) {
  for (const char* special : {"NaN", "Infinity", "-Infinity"})
    EXPECT_EQ(unscaled_bytes(special, 2), "invalid");
}

TEST(PreciseDecimal, IsRightAtEveryLengthUpToPostgresLargest) {
  std::mt19937 random(3);
  const auto digits = [&](std::size_t count) {
    std::string result(count, '0');
    for (char& digit : result) digit = static_cast<char>('0' + random() % 10);
    return result;
  };
  const auto check = [&](std::size_t whole, int scale) {
    const std::string decimal = (whole % 2 == 0 ? "-" : "") + digits(whole) + '.' + digits(scale);
    EXPECT_EQ(remainder_of_bytes(unscaled_bytes(decimal, scale)), remainder_of_digits(decimal)) << whole;
  };
  for (int whole = 1; whole < 200; ++whole) check(whole, whole % 11 + 1);
  check(131072, 16383);
}

TEST(VariableDecimal, DropsTrailingZerosButNotBelowScaleZero) {
  Arena arena;
  for (const auto& [decimal, scale, bytes] :
       {std::tuple{"1.500", 1, "\x0F"s}, {"100.00", 0, "d"s}, {"0.000", 0, "\0"s}, {"-0.01", 2, "\xFF"s}}) {
    const std::span<const Value> fields = decimal_with_scale(decimal, arena).list();
    EXPECT_EQ(fields[0].integer(), scale) << decimal;
    EXPECT_EQ(fields[1].text(), bytes) << decimal;
  }
}

TEST(StringDecimal, UsesDebeziumsNamesForSpecialValues) {
  EXPECT_EQ(decimal_as_string("NaN").text(), "NAN");
  EXPECT_EQ(decimal_as_string("Infinity").text(), "POSITIVE_INFINITY");
  EXPECT_EQ(decimal_as_string("-Infinity").text(), "NEGATIVE_INFINITY");
}

TEST(DoubleDecimal, IsTheNearestDoubleButNeverAFalseInfinity) {
  EXPECT_EQ(decimal_as_real("1234.50").real(), 1234.5);
  EXPECT_TRUE(std::isnan(decimal_as_real("NaN").real()));
  EXPECT_EQ(decimal_as_real("-Infinity").real(), -std::numeric_limits<double>::infinity());
  EXPECT_EQ(decimal_as_real("0." + std::string(400, '0') + '1').real(), 0);
  EXPECT_EQ(decimal_as_real(std::string(400, '9')).kind(), Value::Kind::invalid);
}

TEST(MillisecondTimestamp, RoundsDownAndKeepsTheInfinities) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Type type{TypeKind::timestamp, 3};
  const Converter converter(type, {});
  Arena arena;
  EXPECT_EQ(converter.convert(integer(-1000), arena).integer(), -1);
  EXPECT_EQ(converter.convert(integer(-1001), arena).integer(), -2);
  EXPECT_EQ(converter.convert(integer(Limits::max()), arena).integer(), Limits::max());
  EXPECT_EQ(converter.convert(integer(Limits::min()), arena).integer(), Limits::min());
}

}  // namespace
}  // namespace tailrace::format
