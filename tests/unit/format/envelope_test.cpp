#include <gmock/gmock.h>

#include "base/clock.h"
#include "base/version.h"
#include "fixture.h"

namespace tailrace::format {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Envelope, TheSourceBlockFollowsEachChangesTimeAndOrigin) {
  EncodedTable encoding(table_with({}));
  encoding.encode(Operation::read, {}, {integer(1), {}});
  encoding.insert({integer(2), {}});
  encoding.time_us = 5'000'001;
  encoding.sequence = {};
  encoding.origin = {integer(8), integer(10), text("node \"b\""), integer(11)};
  encoding.insert({integer(3), {}});

  EXPECT_EQ(encoding.event(0)["source"]["snapshot"], "true");
  EXPECT_EQ(encoding.event(1)["source"]["snapshot"], nullptr);
  EXPECT_EQ(encoding.event(1)["source"]["sequence"], R"([null,"9"])");
  EXPECT_EQ(encoding.event(2)["source"].dump(),
            R"({"version":"tailrace-)" + std::string(version()) +
                R"(","connector":"postgresql","name":"shop","ts_ms":5000,"snapshot":null,"db":"shop",)"
                R"("sequence":null,"ts_us":5000001,"ts_ns":5000001000,"schema":"public","table":"t",)"
                R"("txId":8,"lsn":10,"xmin":null,"origin":"node \"b\"","origin_lsn":11})");
}

TEST(Envelope, ASourceTimeOfZeroIsValidJson) {
  EncodedTable encoding(table_with({}));
  encoding.time_us = 0;
  encoding.insert({integer(1), {}});
  EXPECT_EQ(encoding.last_event()["source"]["ts_ns"], 0);
}

TEST(Envelope, ItsOwnTimesAreOneReadingOfTheClock) {
  EncodedTable encoding(table_with({}));
  const std::int64_t start_ns = wall_time_ns();
  encoding.insert({integer(1), {}});
  const Json event = encoding.last_event();
  const std::int64_t now_ns = event["ts_ns"];
  EXPECT_THAT(now_ns, AllOf(testing::Ge(start_ns), testing::Le(wall_time_ns())));
  EXPECT_EQ(event["ts_us"], now_ns / 1000);
  EXPECT_EQ(event["ts_ms"], now_ns / 1'000'000);
}

TEST(Envelope, MarkingTheLastReadSparesLookalikesInDataAndNames) {
  const std::string lookalike = R"(,"snapshot":"true")";
  for (const bool schemas : {false, true}) {
    EncodedTable encoding(make_table(lookalike, {{"id", {}}, {"snapshot", {}}}, {0}),
                          encoded_as(schemas ? EncodingType::json_with_schema : EncodingType::json));
    encoding.encode(Operation::read, {}, {text("a"), text("true")});
    encoding.encode(Operation::read, {}, {text(lookalike), text("true")});
    Json expected = encoding.last_event();
    (schemas ? expected["payload"] : expected)["source"]["snapshot"] = "last";
    const Json first = encoding.event(0);

    encoding.format.mark_last_read(encoding.batch, encoding.batch.records.back());
    EXPECT_EQ(encoding.event(0), first);
    EXPECT_EQ(encoding.event(1), expected);
  }
}

TEST(Envelope, AKeylessTableHasNullKeysAndNoTombstones) {
  EncodedTable encoding(make_table("t", {{"v", {}}}, {}), encoded_as(EncodingType::json_with_schema));
  encoding.encode(Operation::update, {text("a")}, {text("b")});
  encoding.encode(Operation::remove, {text("b")}, {});
  ASSERT_EQ(encoding.batch.records.size(), 2);
  EXPECT_EQ(encoding.key(0), std::nullopt);
  EXPECT_EQ(encoding.key(1), std::nullopt);
  EXPECT_EQ(encoding.event(0)["payload"]["op"], "u");
  EXPECT_EQ(encoding.signature(), "");
}

TEST(Envelope, ATruncateOfAKeyedTableHasANullKey) {
  EncodedTable encoding(table_with({}));
  encoding.encode(Operation::truncate, {}, {});
  ASSERT_EQ(encoding.batch.records.size(), 1);
  EXPECT_EQ(encoding.key(0), std::nullopt);
}

TEST(Envelope, ATableWithNoColumnsHasEmptyRows) {
  EncodedTable encoding(make_table("t", {}, {}));
  encoding.insert({});
  encoding.encode(Operation::remove, {}, {});
  EXPECT_THAT(std::string(*encoding.value(0)), testing::StartsWith(R"({"before":null,"after":{},)"));
  EXPECT_THAT(std::string(*encoding.value(1)), testing::StartsWith(R"({"before":{},"after":null,)"));
}

TEST(Envelope, AKeyChangesWhenItsBytesDo) {
  const TablePtr table = make_table("t", {{"id", {TypeKind::variable_decimal}, false}}, {0});
  EncodedTable as_string(table);
  EncodedTable precise(table, {.values = {DecimalMode::precise}});
  for (EncodedTable* encoding : {&as_string, &precise})
    encoding->encode(Operation::update, {text("1.0")}, {text("1.00")});
  EXPECT_EQ(as_string.batch.records.size(), 3);
  EXPECT_EQ(precise.batch.records.size(), 1);
}

TEST(Envelope, ColumnNamesAreEscaped) {
  EncodedTable encoding(make_table("t", {{"a\"\n", {TypeKind::int32}}}, {0}));
  encoding.insert({integer(1)});
  EXPECT_EQ(encoding.key(0), R"({"a\"\n":1})");
}

TEST(BadRecords, NameTableKeyAndColumnAndLeaveTheBatchAsItWas) {
  EncodedTable encoding(table_with({TypeKind::decimal, 5, 2}), {.values = {DecimalMode::precise}});
  encoding.insert({integer(1), text("1.50")});
  const std::string bytes(encoding.batch.bytes.view());
  try {
    encoding.encode(Operation::update, {integer(1), text("1.50")}, {integer(2), text("NaN")});
    FAIL() << "NaN was encoded";
  } catch (const BadRecord& error) {
    EXPECT_THAT(error.what(),
                AllOf(HasSubstr("table public.t, key (id=2), column v"), HasSubstr("cannot be represented")));
    EXPECT_THAT(error.fix(), HasSubstr("format.decimals"));
  }
  EXPECT_EQ(encoding.batch.bytes.view(), bytes);
  EXPECT_EQ(encoding.batch.records.size(), 1);
  EXPECT_TRUE(encoding.batch.headers.empty());
}

TEST(BadRecords, GiveTheSourcesReasonEvenInsideAnArray) {
  EncodedTable encoding(table_with(array_of({TypeKind::interval})));
  const Cells items{integer(1), Value::invalid("it is too long")};
  const auto insert = [&] { encoding.insert({integer(1), Value::of_list(items)}); };
  EXPECT_THAT(insert, ThrowsMessage<BadRecord>(HasSubstr("it is too long")));
}

TEST(BadRecords, ShowLongAndBinaryKeysOnOneShortLine) {
  EncodedTable encoding(make_table("t", {{"a", {}}, {"b", {TypeKind::bytes}}, {"v", {}}}, {0, 1}));
  const std::string long_key = '\n' + std::string(98, 'k') + "éé";
  const auto insert = [&] { encoding.insert({text(long_key), text("\xFF\x01"), Value::invalid("why")}); };
  EXPECT_THAT(insert,
              ThrowsMessage<BadRecord>(AllOf(HasSubstr("kk'..., b=0xff01)"), testing::Not(HasSubstr("\n")))));
}

}  // namespace
}  // namespace tailrace::format
