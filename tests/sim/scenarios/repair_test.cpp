#include "sim/scenarios/rig.h"

namespace tailrace::sim {
namespace {

// Key 1 gets another row, key 2 goes, and key 9 comes.
const Database::Edits three_edits{{1, true}, {2, false}, {9, true}};

TEST(Repair, SendsOnlyWhatDiffersAfterASwapOrAnExchange) {
  for (const WorldOptions& options : {WorldOptions(), like_mysql}) {
    for (const auto change : {&Database::swap, &Database::exchange_partition}) {
      Rig rig(4, options);
      rig.start_streaming();
      ASSERT_TRUE((rig.database.*change)(rig.t, three_edits));
      EXPECT_THAT(rig.catch_up(), ElementsAre("d 2", "r 1", "r 9"));
    }
  }
}

TEST(Repair, DoesNotLetAWriteFromBeforeItsCauseExcuseAKey) {
  Rig rig(2);
  rig.start_streaming();
  rig.database.delay_log(seconds(20));
  rig.put(1);
  rig.database.exchange_partition(rig.t, {{1, false}});
  EXPECT_THAT(rig.catch_up(), ElementsAre("u 1", "d 1"));
}

TEST(Repair, KeepsAnExtraKeyThatIsWrittenBeforeItsDeleteGoesOut) {
  // Whenever the write comes, the key must end up in the topic.
  for (const int visit : {1, 2}) {
    for (const char* point : {"topics.read", "topics.read answer", "topics.settled-ends answer"}) {
      Rig rig(1);
      rig.start_streaming();
      rig.database.exchange_partition(rig.t, {{1, false}});
      rig.meanwhile(point, [&] { rig.put(1); }, visit);
      EXPECT_EQ(rig.catch_up().back().substr(1), " 1");
      EXPECT_TRUE(rig.checker.events().back().has_row());
    }
  }
}

TEST(Repair, RemovesWhatTheStreamSentOfATableThatWasSwappedBeforeItWasListed) {
  Rig rig(0, like_mysql);
  rig.start_streaming();
  const TableName added = captured("added");
  // The catalog is looked at while the table's first records still wait for their commit.
  rig.hazards.at("commit.records-written", [&] { rig.sleep(seconds(5)); });
  rig.create(added, 2);
  ASSERT_TRUE(rig.database.swap(added, {{2, false}}));
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 1", "c 2", "d 2"));
}

TEST(Repair, RemovesWhatTheBacklogSentOfATableThatWasExcludedMeanwhile) {
  Rig rig(0);
  rig.create(captured("other"), 0);
  rig.stop(rig.start_streaming());
  rig.database.delay_log(seconds(60));
  rig.put(1);
  rig.settings.tables.exclude = {rig.t.dotted()};
  Program& without = rig.run();
  ASSERT_TRUE(rig.wait_until([&] { return rig.database.find(rig.t)->membership == 0; }));
  rig.stop(without);
  rig.remove(1);
  rig.settings.tables.exclude.clear();
  rig.run();
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 1", "d 1"));
}

TEST(Repair, IsFinishedAfterACrash) {
  Rig rig(4);
  const Program& first = rig.start_streaming();
  rig.hazards.inject("backfill.chunk-read", Fault::crash);
  rig.database.swap(rig.t, three_edits);
  rig.await_exit(first);
  rig.run();
  EXPECT_THAT(rig.catch_up(), ElementsAre("d 2", "r 1", "r 9"));
}

TEST(Repair, RunsAgainForACauseThatComesWhileItRuns) {
  Rig rig(4);
  rig.start_streaming();
  rig.hazards.at("backfill.chunk-read", [&] {
    rig.database.exchange_partition(rig.t, {{3, false}});
    rig.sleep(seconds(10));
  });
  rig.database.exchange_partition(rig.t, {{1, true}});
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1", "d 3"));
}

TEST(Repair, GoesOnFromItsCursorAfterACrash) {
  Rig rig(100);
  rig.tuning.chunk_rows_max = 2;
  const Program& first = rig.start_streaming();
  Database::Edits edits;
  for (int key = 1; key <= 100; ++key) edits[key] = true;
  rig.hazards.inject("backfill.chunk-read", Fault::crash, 45);
  rig.database.swap(rig.t, edits);
  rig.await_exit(first);
  const std::uint64_t rows_read = rig.hazards.visits("reader.next-row");
  rig.run();
  EXPECT_THAT(rig.catch_up(), SizeIs(100));
  EXPECT_LT(rig.hazards.visits("reader.next-row") - rows_read, 60);
}

TEST(Repair, WaitsForRoomInTheTemporaryFolderWhileTheStreamGoesOn) {
  Rig rig(20);
  rig.tuning.sort_bytes = 200;
  const Program& program = rig.start_streaming();
  rig.temporary_folder_is_full = true;
  rig.database.swap(rig.t, three_edits);
  ASSERT_TRUE(rig.wait_until([&] { return rig.trace.faults().contains("full temporary folder"); }));
  rig.put(30);
  rig.sleep(seconds(1));
  EXPECT_THAT(rig.new_events(), ElementsAre("c 30"));
  EXPECT_THAT(rig.broker.state()->tables().at(rig.t).jobs.at(0).error, HasSubstr("TMPDIR"));
  rig.temporary_folder_is_full = false;
  EXPECT_THAT(rig.catch_up(), ElementsAre("d 2", "r 1", "r 9"));
  EXPECT_FALSE(program.ended);
}

TEST(Repair, FillsATopicThatWasDeleted) {
  Rig rig(2);
  rig.start_streaming();
  rig.broker.remove(topic_of(rig.t));
  rig.put(3);
  EXPECT_THAT(rig.catch_up(), testing::IsSupersetOf({"r 1", "r 2", "c 3"}));
  EXPECT_THAT(rig.checker.need_repair, IsEmpty());
}

TEST(Repair, OutlastsTheDeletionOfItsTopic) {
  Rig rig(2);
  const Program& program = rig.start_streaming();
  rig.hazards.at("reader.select", [&] { rig.broker.remove(topic_of(rig.t)); });
  rig.database.swap(rig.t, three_edits);
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1", "r 9"));
  EXPECT_FALSE(program.ended);
}

TEST(Repair, OfADroppedTableWaitsForRoomInTheTemporaryFolder) {
  Rig rig(20);
  rig.settings.tables.on_drop = DropMode::delete_keys;
  rig.tuning.sort_bytes = 200;
  rig.start_streaming();
  rig.temporary_folder_is_full = true;
  rig.database.drop(rig.t);
  ASSERT_TRUE(rig.wait_until([&] { return rig.trace.faults().contains("full temporary folder"); }));
  rig.temporary_folder_is_full = false;
  EXPECT_THAT(rig.catch_up(), SizeIs(20));
}

TEST(Repair, DeletesTheKeysOfADroppedTableOnlyIfAskedTo) {
  for (const DropMode mode : {DropMode::keep, DropMode::delete_keys}) {
    Rig rig(2);
    rig.settings.tables.on_drop = mode;
    rig.start_streaming();
    rig.database.drop(rig.t);
    EXPECT_THAT(rig.catch_up(), SizeIs(mode == DropMode::keep ? 0 : 2));
    rig.create(rig.t, 1);
    EXPECT_THAT(rig.catch_up(), SizeIs(mode == DropMode::keep ? 2 : 1));
  }
}

TEST(Repair, WritesAgainTheRowsWhoseRecordsHoldANewlyHiddenColumn) {
  Rig rig(2);
  rig.stop(rig.start_streaming());
  rig.settings.tables.rules.push_back({.match = {"s.t"}, .exclude_columns = {"note"}});
  rig.run();
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1", "r 2"));
}

TEST(Repair, DoesNotRepeatAMaskedValueOfARowThatWentDuringTheScrub) {
  Rig rig(2);
  rig.stop(rig.start_streaming());
  rig.settings.tables.rules.push_back(
      {.match = {"s.t"}, .masks = {{.columns = {"note"}, .kind = Mask::Kind::redact, .length = 3}}});
  // The second read of the table is the comparison's.
  rig.hazards.at(
      "reader.close answer", [&] { EXPECT_TRUE(rig.database.exchange_partition(rig.t, {{1, false}})); }, 2);
  rig.run();
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 2", "d 1"));
}

TEST(Repair, IsATruncateEventAndABackfillIfTheSinkHasNoTopics) {
  Rig rig(2);
  rig.broker.has_topics = false;
  rig.start_streaming();
  rig.database.swap(rig.t, three_edits);
  EXPECT_THAT(rig.catch_up(), ElementsAre("t 0", "r 1", "r 9"));
}

TEST(Repair, FollowsAResyncInPlaceOfTheChangesThatWereGivenUp) {
  Rig rig(3);
  rig.stop(rig.start_streaming());
  rig.put(1);
  rig.remove(2);
  EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true, .resync = true})).what(), "");
  EXPECT_THAT(rig.new_events(), ElementsAre("d 2", "r 1"));
}

}  // namespace
}  // namespace tailrace::sim
