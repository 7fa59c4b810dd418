#include "transform/predicate.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <string>
#include <vector>

// tests/integration/common/test_filter_answers.py holds the same evaluator against the servers' own answers.
namespace tailrace::predicate_test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();

TableSchema table_of(const Type& a, const Type& b = {}) {
  return {.columns = {{"a", a}, {"b", b}}};
}

// T, F, N for null, or ? for doubt.
char truth(const std::string& text, const TableSchema& table, const Value& a, const Value& b = {}) {
  const std::vector<Value> row{a, b};
  const Verdict plain = Predicate(parse_condition(text), table).judge(row);
  const Verdict negated = Predicate(parse_condition("NOT (" + text + ')'), table).judge(row);
  if (plain != Verdict::fails) return plain == Verdict::holds ? 'T' : '?';
  return negated == Verdict::holds ? 'F' : 'N';
}

std::string truths(const Type& type, const Value& value, const std::vector<std::string>& conditions) {
  std::string all;
  for (const std::string& text : conditions) all += truth(text, table_of(type), value);
  return all;
}

std::string refusal(const std::string& text, const Type& a, const Type& b = {}) {
  try {
    const Predicate predicate(parse_condition(text), table_of(a, b));
    return predicate.unknown_label().value_or(BadCondition(0, "accepted")).what();
  } catch (const BadCondition& error) {
    EXPECT_THAT(error.what(), testing::Not(HasSubstr("secret")));
    return error.what();
  }
}

TEST(Predicate, FollowsTheLogicOfNull) {
  EXPECT_EQ(truths({TypeKind::int32}, Value::of_integer(1),
                   {"b = 'x'", "b = 'x' OR a = 1", "b = 'x' AND a = 2", "b = 'x' AND a = 1", "a IN (2, NULL)",
                    "a IN (1, NULL)", "a BETWEEN 2 AND NULL", "b IS NULL", "a = NULL", "NULL"}),
            "NTFNNTFTNN");
}

TEST(Predicate, IsInDoubtOnlyIfAMissingValueWouldDecide) {
  const TableSchema table = table_of({TypeKind::int32});
  for (const Value& gap : {Value::absent(), Value::unchanged(), Value::invalid("bad")}) {
    EXPECT_EQ(truth("a = 1 AND b = 'x'", table, Value::of_integer(1), gap), '?');
    EXPECT_EQ(truth("a = 2 AND b = 'x'", table, Value::of_integer(1), gap), 'F');
    EXPECT_EQ(truth("b = 'x' OR a = 1", table, Value::of_integer(1), gap), 'T');
    EXPECT_EQ(truth("b IS NULL", table, {}, gap), gap.kind() == Value::Kind::absent ? '?' : 'F');
  }
}

TEST(Predicate, ComparesIntegersExactlyWithAnyNumber) {
  EXPECT_EQ(truths({TypeKind::int64}, Value::of_integer(most),
                   {"a = 9223372036854775807", "a = 9223372036854775806", "a < 9223372036854775807.01",
                    "a < 9223372036854775808", "a < 1e999999", "a = 9.223372036854775807e18"}),
            "TFTTTT");
  EXPECT_EQ(truths({TypeKind::int64}, Value::of_integer(least),
                   {"a = -9223372036854775808", "a > -9223372036854775809", "a < -9223372036854775807.5"}),
            "TTT");
  EXPECT_EQ(
      truths({TypeKind::int16}, Value::of_integer(0), {"a > -.5", "a < 1e-9", "a = -0.0", "a = '0'", "a"}),
      "TTTTF");
  EXPECT_EQ(truths({TypeKind::uint64}, Value::of_integer(-1), {"a = 18446744073709551615", "a < 0"}), "TF");
}

TEST(Predicate, OrdersDecimalsAsPostgresDoes) {
  const std::vector<std::string> rising{"-Infinity", "-100", "-1.25", "-1.2", "-0.001",   "0.00", "0.001",
                                        "1.2",       "1.25", "99.9",  "100",  "Infinity", "NaN"};
  const TableSchema table = table_of({TypeKind::variable_decimal}, {TypeKind::variable_decimal});
  for (std::size_t i = 0; i < rising.size(); ++i) {
    for (std::size_t j = 0; j < rising.size(); ++j)
      EXPECT_EQ(truth("a < b", table, Value::of_text(rising[i]), Value::of_text(rising[j])),
                i < j ? 'T' : 'F');
  }
}

TEST(Predicate, RoundsALiteralToAFloatsPrecision) {
  EXPECT_EQ(truths({TypeKind::float32}, Value::of_real(0.1F), {"a = 0.1", "a > 0.1", "a < 'NaN'"}), "TFT");
  EXPECT_EQ(truths({TypeKind::float64}, Value::of_real(std::nan("")), {"a = 'NaN'", "a > 'Infinity'"}), "TT");
  EXPECT_EQ(truths({TypeKind::float64}, Value::of_real(-0.0), {"a = 0", "a > -1e-300"}), "TT");
}

TEST(Predicate, TakesTextAsItIsButForPadding) {
  EXPECT_EQ(truths({}, Value::of_text("eu "), {"a = 'eu '", "a = 'eu'", "a = 'EU '", "a < 'é'"}), "TFFT");
  EXPECT_EQ(truths({TypeKind::text, 4}, Value::of_text("eu  "), {"a = 'eu'", "a IN ('eu ')", "a LIKE 'eu'"}),
            "TTF");
}

TEST(Predicate, MatchesLikeByCharacters) {
  EXPECT_EQ(truths({}, Value::of_text("é%😀_\\"),
                   {"a LIKE '_____'", "a LIKE '______'", R"(a LIKE '_\%_\_\\')", "a LIKE '%😀__'",
                    "a LIKE '%😀'", "a LIKE 'É%'", "a LIKE '%%_%%'", "a LIKE ''"}),
            "TFTTFFTF");
  const std::string text(10'000, 'a');
  EXPECT_EQ(truths({}, Value::of_text(text), {"a LIKE '%a%a%a%a%a%a%a%a%a%a%a%a%b'"}), "F");
}

TEST(Predicate, ComparesInstantsWhateverTheirZones) {
  EXPECT_EQ(
      truths({TypeKind::zoned_timestamp}, Value::of_text("2024-01-01T00:30:00.5Z"),
             {"a = '2023-12-31 23:00:00.5-01:30'", "a = '2024-01-01T05:30:00.500+05'", "a > '2024-01-01'",
              "a < '2024-01-01 00:30:00.500001'", "a < 'infinity'", "a < '+12345-01-01'"}),
      "TTTTTT");
  EXPECT_EQ(truths({TypeKind::zoned_time}, Value::of_text("23:30:00Z"), {"a = '00:30+01:00'"}), "T");
}

TEST(Predicate, PutsAZeroDateWhereMysqlSortsIt) {
  EXPECT_EQ(truths({TypeKind::date}, Value::of_zero_date(2024, 3, 0, 0),
                   {"a > '2024-02-29'", "a < '2024-03-01'", "a = '0000-00-00'", "a IS NULL"}),
            "TTFF");
  EXPECT_EQ(truths({TypeKind::timestamp}, Value::of_zero_date(0, 0, 0, 0),
                   {"a = '0000-00-00'", "a < '0001-01-01'"}),
            "TT");
}

TEST(Predicate, RefusesWhatDoesNotFitWithItsPlaceAndNoLiteral) {
  EXPECT_THAT(refusal("a = 1 OR c = 1", {TypeKind::int32}), HasSubstr("10: c is not the name of a column"));
  EXPECT_THAT(refusal("a = \"secret\"", {}), HasSubstr("5: this is not the name"));
  EXPECT_THAT(refusal("a = 'secret'", {TypeKind::int32}),
              HasSubstr("5: this cannot be compared with column a"));
  EXPECT_THAT(refusal("a = 1", {}), HasSubstr("which holds text"));
  EXPECT_THAT(refusal("a = 2", {TypeKind::boolean}), HasSubstr("which holds TRUE or FALSE"));
  EXPECT_THAT(refusal("a < 1e39", {TypeKind::float32}), HasSubstr("limited range"));
  EXPECT_THAT(refusal("a = 'secret'", {TypeKind::uuid}), HasSubstr("UUIDs"));
  EXPECT_THAT(refusal("a = '2023-02-29'", {TypeKind::date}), HasSubstr("dates"));
  EXPECT_THAT(refusal("a = '2023-02-28 12:00'", {TypeKind::date}), HasSubstr("dates"));
  EXPECT_THAT(refusal("a = '2023-02-28 12:00Z'", {TypeKind::timestamp}), HasSubstr("no zone"));
  EXPECT_THAT(refusal("a = b", {TypeKind::timestamp}, {TypeKind::zoned_timestamp}),
              HasSubstr("5: the types"));
  EXPECT_THAT(refusal("a = 'secret'", {TypeKind::json}), HasSubstr("allows only IS NULL"));
  EXPECT_THAT(refusal("a LIKE 'secret'", {TypeKind::int32}), HasSubstr("LIKE needs text"));
  EXPECT_THAT(refusal("a LIKE 'secret\\'", {}), HasSubstr("8: this pattern ends"));
  EXPECT_THAT(refusal("a", {}), HasSubstr("needs a comparison"));
  const Type mood{.kind = TypeKind::enumeration, .labels = {"sad", "so\\,so"}};
  EXPECT_THAT(refusal("a < 'sad'", mood), HasSubstr("no order"));
  EXPECT_THAT(refusal("a IN ('sad', 'secret')", mood), HasSubstr("14: this is not a label"));
  EXPECT_THAT(refusal("a = 'so,so'", mood), HasSubstr("accepted"));
}

}  // namespace
}  // namespace tailrace::predicate_test
