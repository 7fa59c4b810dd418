#include "sim/scenarios/rig.h"

namespace tailrace::sim {
namespace {

const TableState& stored_table(Rig& rig) {
  return rig.broker.state()->tables().at(rig.t);
}

TEST(Migration, ANewDefaultSendsEachRowOnceThoughLogAndCatalogBothShowIt) {
  for (const WorldOptions& options : {WorldOptions(), like_mysql}) {
    Rig rig(3, options);
    rig.start_streaming();
    ASSERT_TRUE(rig.database.add_column_with_default(rig.t));
    EXPECT_THAT(rig.catch_up(), ElementsAre("r 1", "r 2", "r 3"));
  }
}

TEST(Migration, AConversionSendsOnlyWhatDiffers) {
  for (const WorldOptions& options : {WorldOptions(), like_mysql}) {
    Rig rig(6, options);
    rig.stop(rig.start_streaming());
    ASSERT_TRUE(rig.database.convert_values(rig.t));
    rig.run();
    EXPECT_THAT(rig.catch_up(), ElementsAre("r 3", "r 6"));
  }
}

TEST(Migration, ANullableOrDroppedColumnReadsNothing) {
  for (const WorldOptions& options : {WorldOptions(), like_mysql}) {
    Rig rig(2, options);
    rig.start_streaming();
    bool was_read = false;
    rig.hazards.at("reader.close answer", [&] { was_read = true; });
    for (const auto change : {&Database::add_column, &Database::drop_added_column}) {
      ASSERT_TRUE((rig.database.*change)(rig.t));
      EXPECT_THAT(rig.catch_up(), IsEmpty());
    }
    EXPECT_FALSE(was_read);
    ASSERT_TRUE(rig.database.convert_values(rig.t));
    rig.catch_up();
    EXPECT_TRUE(was_read);
  }
}

TEST(Migration, AWriteFromBeforeItExcusesNoRowFromTheBackfill) {
  Rig rig(2);
  rig.start_streaming();
  rig.database.delay_log(seconds(20));
  rig.put(1);
  ASSERT_TRUE(rig.database.add_column_with_default(rig.t));
  EXPECT_THAT(rig.catch_up(), ElementsAre("u 1", "r 1", "r 2"));
}

TEST(Migration, ATableThatIsNotRepairedUnaskedIsBehindUntilARepairIsAskedFor) {
  const std::vector<std::function<void(Settings&)>> obstacles{
      [](Settings& settings) { settings.tables.on_schema_change = SchemaChangeMode::ignore; },
      [](Settings& settings) {
        settings.tables.rules.insert(settings.tables.rules.begin(),
                                     {.match = {"s.t"}, .on_schema_change = SchemaChangeMode::ignore});
      },
      [](Settings& settings) { settings.snapshot.mode = SnapshotMode::never; }};
  for (const auto& obstacle : obstacles) {
    Rig rig(3);
    obstacle(rig.settings);
    rig.checker.need_repair.insert(rig.t);
    rig.start_streaming();
    ASSERT_TRUE(rig.database.convert_values(rig.t));
    EXPECT_THAT(rig.catch_up(), IsEmpty());
    EXPECT_THAT(stored_table(rig).behind, HasSubstr("column version was altered"));
    rig.ask_for(Request::Kind::repair);
    rig.checker.need_repair.clear();
    EXPECT_THAT(rig.catch_up(), Contains("r 3"));
    EXPECT_EQ(stored_table(rig).behind, "");
  }
}

TEST(Migration, AColumnThatIsNoLongerHiddenIsSent) {
  Rig rig(2);
  rig.settings.tables.rules.push_back({.match = {"s.t"}, .exclude_columns = {"note"}});
  rig.stop(rig.start_streaming());
  rig.settings.tables.rules.pop_back();
  rig.run();
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1", "r 2"));
}

TEST(Migration, SteadyCascadesTakeATenthOfTheTime) {
  Rig rig(2, like_mysql);
  rig.start_streaming();
  // Each repair takes over four seconds, so ten minutes have room for fifteen, besides the first.
  int repairs = 0;
  std::function<void()> slow_repair = [&] {
    ++repairs;
    rig.hazards.at("backfill.chunk-read", slow_repair);
    rig.sleep(seconds(4));
  };
  rig.hazards.at("backfill.chunk-read", slow_repair);
  for (int second = 0; second < 600; second += 2) {
    rig.database.cascade(rig.t, {{1, true}});
    rig.sleep(seconds(2));
  }
  EXPECT_THAT(repairs, testing::AllOf(testing::Ge(10), testing::Le(16)));
  rig.catch_up();
}

}  // namespace
}  // namespace tailrace::sim
