// Tables that come and go after a pipeline's first start.

#include <algorithm>

#include "sim/scenarios/records.h"

namespace tailrace::sim {
namespace {

class TableList : public testing::TestWithParam<WorldOptions> {};

INSTANTIATE_TEST_SUITE_P(, TableList, testing::Values(WorldOptions(), like_mysql),
                         testing::PrintToStringParamName());

bool is_listed_as_captured(Rig& rig, const TableName& table) {
  const TableStates& tables = rig.broker.state()->tables();
  return tables.contains(table) && tables.at(table).is_captured();
}

TEST_P(TableList, CapturesANewTableWithItsRowsThoughNoSnapshotIsAskedFor) {
  for (const bool has_topics : {true, false}) {
    Rig rig(1, GetParam());
    const TableName later = captured("t2");
    const TableName unmatched{"other", "t"};
    rig.broker.has_topics = has_topics;
    rig.settings.snapshot.mode = SnapshotMode::never;
    rig.run();
    rig.settle();
    rig.create(unmatched, 1);
    rig.create(later, 100);
    rig.put(1);
    rig.catch_up();
    rig.write([&](int transaction) {
      rig.database.remove(transaction, later, 1);
      rig.database.put(transaction, later, 2);
    });
    EXPECT_THAT(rig.catch_up(), ElementsAre("d 1", "u 2"));
    EXPECT_THAT(records_of(rig, rig.t), ElementsAre("u 1"));
    EXPECT_THAT(records_of(rig, unmatched), IsEmpty());
    EXPECT_EQ(rig.hazards.visits("source.open-log"), 1);
  }
}

TEST_P(TableList, ReadsATableThatJoinsTheConfigurationAtTheNextStart) {
  for (const bool has_topics : {true, false}) {
    Rig rig(1, GetParam());
    const TableName added = captured("t2");
    const auto insert = [&](int key) {
      rig.write([&](int transaction) { rig.database.put(transaction, added, key); });
    };
    rig.broker.has_topics = has_topics;
    rig.create(added, 1);
    rig.settings.tables.exclude = {"s.t2"};
    rig.run_until_caught_up();
    rig.put(2);
    insert(2);
    rig.settings.tables.exclude = {};
    rig.run_until_caught_up();
    insert(3);
    rig.run_until_caught_up();

    EXPECT_THAT(records_of(rig, rig.t), ElementsAre("r 1", "c 2"));
    std::vector<std::string> expected{"r 1", "r 2", "c 3"};
    // A read may follow a change to its key. Only MySQL's log carries a table that is not published.
    if (GetParam().style == Database::Style::mysql) expected.insert(expected.begin(), "c 2");
    EXPECT_EQ(records_of(rig, added), expected);
  }
}

TEST_P(TableList, LetsTheOthersFlowWhileANewlyConfiguredTableIsRead) {
  Rig rig(1, GetParam());
  const TableName added = captured("t2");
  rig.create(added, 300);
  rig.settings.tables.exclude = {"s.t2"};
  rig.run_until_caught_up();
  rig.settings.tables.exclude = {};
  rig.settings.backfill.rows_per_second = 30;
  Program& program = rig.run();
  ASSERT_TRUE(rig.wait_until([&] { return !records_of(rig, added).empty(); }));
  rig.put(1);
  ASSERT_TRUE(rig.wait_until([&] { return rig.checker.differences(rig.t).empty(); }, seconds(1)));
  EXPECT_THAT(rig.broker.state()->tables().at(added).jobs,
              ElementsAre(testing::Field(&Job::kind, Job::Kind::backfill)));
  rig.stop(program);

  rig.settings.backfill.rows_per_second.reset();
  rig.run_until_caught_up();
  EXPECT_EQ(records_of(rig, added), reads_through(300));
  EXPECT_EQ(std::ranges::count(rig.checker.events(), Event::Read::incremental, &Event::read), 300);
}

TEST_P(TableList, RepairsATableThatReturnsToTheConfiguration) {
  Rig rig(3, GetParam());
  rig.create(captured("t2"), 1);
  rig.run_until_caught_up();
  rig.settings.tables.exclude = {"s.t"};
  rig.run_until_caught_up();
  rig.remove(1);
  rig.put(2);
  rig.run_until_caught_up();
  rig.settings.tables.exclude = {};
  rig.run_until_caught_up();
  EXPECT_EQ(histories_of(rig, rig.t), (Histories{{1, "r d tombstone"}, {2, "r r"}, {3, "r"}}));
}

TEST_P(TableList, DeletesTheKeysOfADroppedTableIfAskedToAndCapturesItWhenItComesBack) {
  Rig rig(3, GetParam());
  const TableName other = captured("t2");
  rig.create(other, 1);
  rig.settings.tables.on_drop = DropMode::delete_keys;
  rig.start_streaming();
  ASSERT_TRUE(rig.database.drop(rig.t));
  rig.write([&](int transaction) { rig.database.put(transaction, other, 1); });
  ASSERT_TRUE(rig.wait_until([&] { return rig.checker.differences(rig.t).empty(); }, seconds(15)));
  EXPECT_FALSE(is_listed_as_captured(rig, rig.t));
  rig.catch_up();
  const std::string gone = "r d tombstone";
  EXPECT_EQ(histories_of(rig, rig.t), (Histories{{1, gone}, {2, gone}, {3, gone}}));

  rig.create(rig.t, 2);
  EXPECT_TRUE(rig.wait_until(
      [&] { return is_listed_as_captured(rig, rig.t) && rig.checker.differences(rig.t).empty(); },
      seconds(15)));
  rig.catch_up();
}

TEST_P(TableList, DoesNotLetAWriteFromBeforeASwapExcuseAKey) {
  Rig rig(3, GetParam());
  rig.run_until_caught_up();
  rig.database.delay_log(seconds(20));  // The repair could begin while the backlog is on its way.
  rig.put(1);
  rig.remove(2);
  ASSERT_TRUE(rig.database.swap(rig.t, {{1, true}, {2, true}, {3, true}, {4, true}}));
  rig.run_until_caught_up();
  EXPECT_EQ(histories_of(rig, rig.t),
            (Histories{{1, "r u r"}, {2, "r d tombstone r"}, {3, "r r"}, {4, "r"}}));
}

}  // namespace
}  // namespace tailrace::sim
