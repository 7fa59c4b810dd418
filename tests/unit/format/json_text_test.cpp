#include "format/json/json_text.h"

#include <gtest/gtest.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <random>

namespace tailrace::format {
namespace {

template <typename Real>
std::string real_json(Real value) {
  Buffer out;
  write_real(out, value);
  return std::string(out.view());
}

std::string base64_json(std::string_view bytes) {
  Buffer out;
  write_base64(out, bytes);
  return std::string(out.view());
}

TEST(JsonString, EscapesAsJacksonDoesWhereverInTheTextItIs) {
  const std::vector<std::pair<std::string, std::string>> pieces{{"a", "a"},
                                                                {" ", " "},
                                                                {"/", "/"},
                                                                {"\x7F", "\x7F"},
                                                                {"é", "é"},
                                                                {"\uFFFF", "\uFFFF"},
                                                                {"\"", "\\\""},
                                                                {"\\", "\\\\"},
                                                                {"\b", "\\b"},
                                                                {"\f", "\\f"},
                                                                {"\n", "\\n"},
                                                                {"\r", "\\r"},
                                                                {"\t", "\\t"},
                                                                {"\x1F", "\\u001F"},
                                                                {std::string(1, '\0'), "\\u0000"},
                                                                {"🌊", "\\uD83C\\uDF0A"},
                                                                {"\U0010FFFF", "\\uDBFF\\uDFFF"}};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string raw;
    std::string escaped = "\"";
    for (auto left = random() % 300; left > 0; --left) {
      const bool plain = random() % (round % 30 + 1) != 0;
      const auto& [piece, escape] = pieces[random() % (plain ? 6 : pieces.size())];
      raw += piece;
      escaped += escape;
    }
    ASSERT_EQ(json_string(raw), escaped + '"');
  }
}

TEST(JsonString, DoesNotReadPastACharacterThatIsCutShort) {
  EXPECT_EQ(json_string(std::string_view("🌊").substr(0, 1)), R"("\u00F0")");
}

TEST(JsonBase64, PadsEachLength) {
  EXPECT_EQ(base64_json(""), R"("")");
  EXPECT_EQ(base64_json("f"), R"("Zg==")");
  EXPECT_EQ(base64_json("fo"), R"("Zm8=")");
  EXPECT_EQ(base64_json("foobar"), R"("Zm9vYmFy")");
  EXPECT_EQ(base64_json("\xFB\xFF\xFE\xFF"), R"("+//+/w==")");
}

TEST(JsonReal, SwitchesToAnExponentWhereJavaDoes) {
  EXPECT_EQ(real_json(0.0), "0.0");
  EXPECT_EQ(real_json(-0.0), "-0.0");
  EXPECT_EQ(real_json(100.0), "100.0");
  EXPECT_EQ(real_json(9999999.5), "9999999.5");
  EXPECT_EQ(real_json(1e7), "1.0E7");
  EXPECT_EQ(real_json(1e10), "1.0E10");
  EXPECT_EQ(real_json(0.001), "0.001");
  EXPECT_EQ(real_json(0.001F), "0.001");
  EXPECT_EQ(real_json(-0.00099), "-9.9E-4");
  EXPECT_EQ(real_json(0.1F), "0.1");
}

TEST(JsonReal, PrintsTheEndsOfTheRangeAsJavaDoes) {
  EXPECT_EQ(real_json(std::numeric_limits<float>::max()), "3.4028235E38");
  EXPECT_EQ(real_json(std::numeric_limits<float>::denorm_min()), "1.4E-45");
  EXPECT_EQ(real_json(std::numeric_limits<double>::lowest()), "-1.7976931348623157E308");
  EXPECT_EQ(real_json(std::numeric_limits<double>::denorm_min()), "4.9E-324");
}

TEST(JsonReal, QuotesWhatJsonHasNoNumberFor) {
  EXPECT_EQ(real_json(std::numeric_limits<double>::quiet_NaN()), R"("NaN")");
  EXPECT_EQ(real_json(std::numeric_limits<float>::infinity()), R"("Infinity")");
  EXPECT_EQ(real_json(-std::numeric_limits<double>::infinity()), R"("-Infinity")");
}

TEST(JsonReal, ReadsBackAsTheSameNumber) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 20000; ++round) {
    const auto any = std::bit_cast<double>(random());
    int exponent = 0;
    const double value = round % 2 == 0 ? any : std::ldexp(std::frexp(any, &exponent), round % 40 - 12);
    if (!std::isfinite(value)) continue;
    const std::string json = real_json(value);
    double parsed = 0;
    std::from_chars(json.data(), json.data() + json.size(), parsed);
    ASSERT_EQ(parsed, value) << json;
  }
}

TEST(JsonInteger, EqualsTheStandardLibrarysAtEveryLength) {
  std::vector<std::uint64_t> numbers{UINT64_MAX, std::uint64_t{1} << 63U};
  for (std::uint64_t power = 1; power <= UINT64_MAX / 10; power *= 10)
    numbers.insert(numbers.end(), {power * 10 - 1, power * 10});
  for (std::uint64_t half = 0; half < 10'000; ++half)
    numbers.insert(numbers.end(), {half, half * 10'001, half * 0x9E3779B97F4A7C15 >> half % 64});
  for (const std::uint64_t number : numbers) {
    Buffer out;
    write_unsigned(out, number);
    write_integer(out, static_cast<std::int64_t>(number));
    ASSERT_EQ(out.view(), std::to_string(number) + std::to_string(static_cast<std::int64_t>(number)));
  }
}

}  // namespace
}  // namespace tailrace::format
