#include "config/condition.h"

#include <gmock/gmock.h>

#include "transform/condition_sql.h"

namespace tailrace::condition_test {
namespace {

std::string rendered(std::string_view text) {
  const std::vector<std::string> columns{"a", "b", "Mixed", "twin", "TWIN", "q\"`", "é", "in"};
  const SqlQuoting quoting{.name = [](std::string_view name) { return '[' + std::string(name) + ']'; },
                           .text = [](std::string_view value) { return '<' + std::string(value) + '>'; }};
  return condition_sql(parse_condition(text), columns, quoting);
}

// 0 if it is accepted.
std::size_t refused_at(std::string_view text) {
  try {
    rendered(text);
    return 0;
  } catch (const BadCondition& error) {
    EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("secret")));
    return error.place();
  }
}

TEST(Condition, BindsNotBeforeAndBeforeOr) {
  EXPECT_EQ(rendered("a or not b = 1 and (a or b)"), "(([a]) OR ((NOT ([b] = 1)) AND (([a]) OR ([b]))))");
  EXPECT_EQ(rendered("a between 1 and 2 and b"), "(([a] BETWEEN 1 AND 2) AND ([b]))");
}

TEST(Condition, HasEachTest) {
  for (const std::string symbol : {"=", "<>", "<", "<=", ">", ">="})
    EXPECT_EQ(rendered("a" + symbol + "b"), "([a] " + symbol + " [b])");
  EXPECT_EQ(rendered("a!=-1"), "([a] <> -1)");
  EXPECT_EQ(rendered("a IS NOT NULL"), "(NOT ([a] IS NULL))");
  EXPECT_EQ(rendered("a NOT LIKE 'x%'"), "(NOT ([a] LIKE <x%>))");
  EXPECT_EQ(rendered("a IN(1.,.5,+2E-3,null,True,'')"), "([a] IN (1., .5, +2E-3, NULL, TRUE, <>))");
}

TEST(Condition, GivesTextAndNamesToTheQuoting) {
  EXPECT_EQ(rendered(R"("q""`" = 'it''s\')"), R"(([q"`] = <it's\>))");
  EXPECT_EQ(rendered(R"(`q"``` = "in")"), R"(([q"`] = [in]))");
}

TEST(Condition, IgnoresCaseOnlyWithoutQuotesAndDoubt) {
  EXPECT_EQ(rendered("mixed = TWIN"), "([Mixed] = [TWIN])");
  EXPECT_EQ(refused_at("\"mixed\""), 1);
  EXPECT_EQ(refused_at("a = Twin"), 5);
}

TEST(Condition, GivesThePlaceOfAnErrorInCharacters) {
  const std::vector<std::pair<std::string_view, std::size_t>> cases{
      {"", 1},          {"é = 'secret", 5},    {"a = \"secret\"", 5}, {"a <", 4},     {"(a", 3},
      {"a) OR (b", 2},  {"a = 1; b", 6},       {"a = 1 -- x", 7},     {"a /**/", 3},  {"a = 0x1F", 5},
      {"a = 1e", 5},    {"a = -", 5},          {"a = b (1)", 5},      {"a IN ()", 7}, {"a IN (SELECT 1)", 7},
      {"a IS TRUE", 6}, {"a BETWEEN 1 2", 13}, {"a NOT b", 7},        {"a.b", 2},     {"a = 'x'::int", 8},
      {"a = b = a", 7}, {"a = E'x'", 6}};
  for (const auto& [text, place] : cases) EXPECT_EQ(refused_at(text), place) << text;
}

TEST(Condition, KeepsItsLimits) {
  const auto nested = [](int depth) { return std::string(depth, '(') + 'a' + std::string(depth, ')'); };
  EXPECT_EQ(refused_at(nested(condition_depth_max)), 0);
  EXPECT_NE(refused_at(nested(condition_depth_max + 1)), 0);
  std::string negations;
  std::string flat = "a";
  for (int i = 0; i < 3000; ++i) {
    negations += "NOT ";
    flat += " OR a";
  }
  EXPECT_NE(refused_at(negations + 'a'), 0);
  flat.resize(condition_bytes_max, ' ');
  EXPECT_EQ(refused_at(flat), 0);
  EXPECT_NE(refused_at(flat + ' '), 0);
  EXPECT_NE(refused_at("a = '\xff'"), 0);
  EXPECT_NE(refused_at(std::string_view("a = '\0'", 7)), 0);
}

}  // namespace
}  // namespace tailrace::condition_test
