#include "base/digits.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace tailrace {
namespace {

TEST(Digits, IntegersEqualTheStandardLibrarysAndStayInTheirRoom) {
  std::mt19937_64 random(1);
  for (std::uint64_t round = 0; round < 100'000; ++round) {
    const std::uint64_t number = round < 20'000 ? round - 10'000 : random() >> round % 64;
    const auto with_sign = static_cast<std::int64_t>(round % 3 == 0 ? -number : number);
    std::string out(integer_room + 8, '#');
    ASSERT_EQ(std::string(out.data(), put_unsigned(out.data(), number)), std::to_string(number));
    ASSERT_EQ(std::string(out.data(), put_integer(out.data(), with_sign)), std::to_string(with_sign));
    ASSERT_EQ(out.substr(integer_room), "########");
  }
}

template <std::size_t Count>
void expect_fixed_digits(std::uint64_t number) {
  const std::string padded = std::string(Count, '0') + std::to_string(number);
  std::string out(Count + 4, '#');
  EXPECT_EQ(put_digits<Count>(out.data(), number), out.data() + Count);
  EXPECT_EQ(out, padded.substr(padded.size() - Count) + "####");
}

TEST(Digits, AFixedCountHasLeadingZerosAndNothingAfterIt) {
  std::mt19937_64 random(2);
  for (unsigned round = 0; round < 2000 && !HasFailure(); ++round) {
    const std::uint64_t number = random() >> round % 64;
    expect_fixed_digits<2>(number);
    expect_fixed_digits<4>(number);
    expect_fixed_digits<6>(number);
    expect_fixed_digits<9>(number);
  }
}

}  // namespace
}  // namespace tailrace
