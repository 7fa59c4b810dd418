#include "transform/row_filter.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "config/rule_conditions.h"
#include "transform/transformer.h"

namespace tailrace::row_filter_test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Cells = std::vector<Value>;

Cells row(int id, const char* tenant, const Value& note = Value::of_text("n")) {
  return {Value::of_integer(id), Value::of_text(tenant), note};
}

std::string shown(Row cells) {
  std::string text;
  for (const Value& cell : cells) {
    if (cell.kind() == Value::Kind::integer) {
      text += std::to_string(cell.integer());
    } else {
      text += ',' + std::string(cell.kind() == Value::Kind::text ? cell.text() : "?");
    }
  }
  return text;
}

class RowFilterTest : public testing::Test {
 protected:
  // What comes out, as "op before>after", with a ! for each doubt.
  std::string sent(Operation operation, const Cells& before, const Cells& after,
                   const std::vector<std::size_t>& reread = {}) {
    std::string text;
    const TableSettings settings{.rules = {rule}};
    const Transformer transformer(settings);
    const auto shape = std::make_shared<const TableSchema>(table);
    const auto transform = transformer.transform_for(shape, [&] { text += '!'; });
    const Change change{
        .operation = operation, .table = shape, .before = before, .after = after, .reread = reread};
    const Change* const out = transform->apply(change);
    if (out == nullptr) return text;
    return text + "rcudt"[static_cast<int>(out->operation)] + (' ' + shown(out->before)) + '>' +
           shown(out->after);
  }

  std::string update(const Cells& before, const Cells& after) {
    return sent(Operation::update, before, after);
  }

  TableSchema table{
      .name = {"s", "t"}, .columns = {{"id", {TypeKind::int32}}, {"tenant"}, {"note"}}, .key = {0}};
  Rule rule{.match = {"s.t"}, .where = RowCondition{"tenant = 'eu'", "f.yaml:7"}};
};

TEST_F(RowFilterTest, NothingOfTheSideThatDoesNotMatchComesOut) {
  EXPECT_EQ(update(row(1, "us"), row(2, "eu")), "c >2,eu,n");
  EXPECT_EQ(update(row(1, "eu"), row(2, "us")), "d 1,eu,n>");
  EXPECT_EQ(update(row(1, "eu"), row(2, "eu")), "u 1,eu,n>2,eu,n");
  EXPECT_EQ(update(row(1, "us"), row(2, "uk")), "");
  EXPECT_EQ(sent(Operation::remove, row(1, "us"), {}), "");
}

TEST_F(RowFilterTest, AnUnchangedLargeValueIsTakenFromTheOldRow) {
  rule.where = RowCondition{"tenant = 'eu' AND note = 'n'"};
  EXPECT_EQ(update(row(1, "us"), row(1, "eu", Value::unchanged())), "c >1,eu,n");
}

TEST_F(RowFilterTest, AValueThatWasReadBackLaterDecidesNothing) {
  table.columns[2].in_old_rows = false;
  EXPECT_EQ(sent(Operation::update, {}, row(1, "eu"), {2}), "u >1,eu,n");
  EXPECT_EQ(sent(Operation::update, {}, row(1, "eu"), {1}), "!");
}

TEST_F(RowFilterTest, AnUpdateWithNoOldRowIsInDoubtUnlessAnIndexIdentityHasTheColumn) {
  EXPECT_EQ(update({}, row(1, "us")), "!");  // The identity only seems to be FULL.
  table.columns[2].in_old_rows = false;
  EXPECT_EQ(update({}, row(1, "us")), "");
  table.columns[1].in_old_rows = false;
  EXPECT_EQ(update({}, row(1, "us")), "!");
  EXPECT_EQ(update({}, row(1, "eu")), "u >1,eu,n");
  EXPECT_EQ(update({Value::of_integer(1), Value::absent(), Value::absent()}, row(2, "eu")), "!c >2,eu,n");
}

TEST_F(RowFilterTest, AShapeThatLacksTheColumnSendsNothingAndFailsARead) {
  table.columns[1].name = "renamed";
  EXPECT_EQ(sent(Operation::insert, {}, row(1, "eu")), "!");
  EXPECT_EQ(sent(Operation::truncate, {}, {}), "t >");
  EXPECT_THAT([&] { sent(Operation::read, {}, row(1, "eu")); },
              ThrowsMessage<Failure>(HasSubstr("f.yaml:7: the where of s.t is wrong at character 1")));
}

TEST_F(RowFilterTest, AColumnThatMayNotBeReadDoesNotPassForNull) {
  rule.where = RowCondition{"note IS NULL"};
  rule.exclude_columns = {"note"};
  table.columns[2].readable = false;
  EXPECT_THAT([&] { sent(Operation::read, {}, row(1, "eu", {})); },
              ThrowsMessage<Failure>(HasSubstr("may not read")));
}

TEST_F(RowFilterTest, AnOutboxMakesNoEventOfAnUpdateAndStopsInDoubt) {
  rule.outbox.emplace();
  EXPECT_EQ(update(row(1, "us"), row(1, "eu")), "u 1,us,n>1,eu,n");
  EXPECT_EQ(update(row(1, "eu"), row(1, "us")), "");
  table.columns[1].name = "renamed";
  EXPECT_THROW(sent(Operation::insert, {}, row(1, "eu")), Failure);
}

TEST_F(RowFilterTest, OnlyAnUpdateThatChangesNothingSentIsSkipped) {
  rule = {.match = {"s.t"}, .exclude_columns = {"tenant"}, .skip_unchanged = true};
  EXPECT_EQ(update(row(1, "eu"), row(1, "us", Value::unchanged())), "");
  EXPECT_EQ(update(row(1, "eu"), row(1, "eu", {})), "u 1,n>1,?");
  EXPECT_EQ(update({}, row(1, "eu")), "u >1,n");
  rule = {.match = {"s.t"}, .key = {{"note"}}, .exclude_columns = {"id"}, .skip_unchanged = true};
  EXPECT_EQ(update(row(1, "eu"), row(2, "eu")), "u ,eu,n>,eu,n");
}

TEST(RuleConditions, TheDigestIgnoresLayoutAndOrderAndNeverChanges) {
  const auto digest = [](const std::vector<RowCondition>& conditions) {
    TableRule rule;
    for (const RowCondition& condition : conditions) rule.where.push_back(&condition);
    return digest_of_conditions(rule);
  };
  EXPECT_EQ(digest({}), "");
  EXPECT_EQ(digest({{"a = 'x'"}, {"b IS NULL"}}), digest({{"(b is null)"}, {"a='x'"}}));
  EXPECT_NE(digest({{"a = 'x'"}}), digest({{"a = 'X'"}}));
  EXPECT_EQ(digest({{"a = 'x'"}}), "305e36fc");
}

}  // namespace
}  // namespace tailrace::row_filter_test
