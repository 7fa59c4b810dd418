#include <algorithm>

#include "sim/scenarios/rig.h"

namespace tailrace::sim {
namespace {

constexpr Request::Kind backfill = Request::Kind::backfill;

// A table's first change shows the stream a new shape, which has any chunk read again. This gets that over
// with.
void start_with_known_shape(Rig& rig) {
  rig.start_streaming();
  rig.put(1);
  rig.catch_up();
}

TEST(Backfill, SendsEveryRowAgain) {
  Rig rig(3);
  rig.start_streaming();
  EXPECT_STREQ(rig.await_exit(rig.ask_for(backfill)).what(), "");
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1", "r 2", "r 3"));
  EXPECT_EQ(rig.checker.events().back().read, Event::Read::incremental);
}

TEST(Backfill, SendsOnlyTheRowsThatMeetItsCondition) {
  Rig rig(5);
  rig.start_streaming();
  rig.ask_for(backfill, "id >= 4");
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 4", "r 5"));
}

TEST(Backfill, RefusesAConditionOnAHiddenColumn) {
  Rig rig(3);
  rig.start_streaming();
  EXPECT_THAT(rig.await_exit(rig.ask_for(backfill, "secret = 'x'")).what(),
              HasSubstr("condition is refused"));
  EXPECT_THAT(rig.catch_up(), IsEmpty());
}

TEST(Backfill, LeavesOutRowsThatTheStreamWritesAfterTheyWereRead) {
  Rig rig(3);
  start_with_known_shape(rig);
  rig.meanwhile("reader.select answer", [&] {
    rig.put(1);
    rig.remove(2);
  });
  rig.ask_for(backfill);
  EXPECT_THAT(rig.catch_up(), ElementsAre("u 1", "d 2", "r 3"));
}

TEST(Backfill, WaitsUntilAStreamedCommitIsVisible) {
  Rig rig(2);
  start_with_known_shape(rig);
  // After the wait for the transactions that were open when the job began.
  rig.meanwhile("reader.expect-open answer", [&] { rig.put(1, seconds(5)); });
  rig.ask_for(backfill);
  EXPECT_THAT(rig.catch_up(), ElementsAre("u 1", "r 1", "r 2"));
}

TEST(Backfill, WaitsForACommitThatAnEarlierProcessStreamed) {
  Rig rig(2);
  Program& first = rig.start_streaming();
  rig.put(1, seconds(20));
  ASSERT_TRUE(rig.wait_until([&] { return rig.is_caught_up(); }));
  rig.stop(first);
  rig.run();
  rig.request({backfill, random_id(), {rig.t}}, false);
  EXPECT_THAT(rig.catch_up(), ElementsAre("u 1", "r 1", "r 2"));
}

TEST(Backfill, HoldsItsRowsUntilTheStreamHasPassedThem) {
  Rig rig(2);
  start_with_known_shape(rig);
  rig.hazards.at("reader.open", [&] {
    rig.database.delay_log(seconds(5));
    rig.put(1);
    rig.put(1);
  });
  rig.ask_for(backfill);
  EXPECT_THAT(rig.catch_up(), ElementsAre("u 1", "u 1", "r 2"));
}

TEST(Backfill, ReadsAChunkAgainAfterATruncate) {
  Rig rig(2);
  rig.start_streaming();
  rig.meanwhile("reader.close answer", [&] { rig.truncate(); });
  rig.ask_for(backfill);
  EXPECT_THAT(rig.catch_up(), UnorderedElementsAre("d 1", "d 2"));
}

TEST(Backfill, HidesTheSecretOfACopyThatLostAColumnBeforeItWasSeen) {
  Rig rig(1);
  ASSERT_TRUE(rig.database.add_column(rig.t));
  rig.stop(rig.start_streaming());
  ASSERT_TRUE(rig.database.copy(rig.t, captured("copy")));
  ASSERT_TRUE(rig.database.drop_added_column(captured("copy")));
  rig.run();
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1"));  // The checker searches the record for the secret.
}

TEST(Backfill, HidesTheRenamedSecretOfACopyWhoseOriginalIsExcludedAndWhoseLogIsSkipped) {
  Rig rig(2, like_mysql);
  rig.stop(rig.start_streaming());
  ASSERT_TRUE(rig.database.rename_secret_column(rig.t));
  ASSERT_TRUE(rig.database.copy(rig.t, captured("copy")));
  rig.settings.tables.exclude = {rig.t.dotted()};
  EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true, .resync = true})).what(), "");
  EXPECT_THAT(rig.new_events(), ElementsAre("r 1", "r 2"));  // The checker looks for the secret in them.
}

TEST(Backfill, GoesOnFromItsCursorAfterACrash) {
  Rig rig(30);
  rig.settings.backfill.rows_per_second = 20;
  const Program& first = rig.start_streaming();
  rig.hazards.inject("backfill.chunk-read", Fault::crash, 3);
  rig.ask_for(backfill);
  rig.await_exit(first);
  const std::size_t sent = rig.new_events().size();
  ASSERT_GT(sent, 0);
  rig.run();
  EXPECT_THAT(rig.catch_up(), SizeIs(30 - sent));
}

TEST(Backfill, DoesNotSpinWhenTheCommitThatItWaitsForFails) {
  // The order of threads decides whether the job hears of the failure before it is stopped.
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Rig rig(4, {}, seed);
    rig.tuning.chunk_rows_max = 2;
    rig.start_streaming();
    rig.hazards.at("sink.write", [&] { rig.sleep(seconds(1)); });
    rig.hazards.inject("sink.write", Fault::outage);
    rig.ask_for(backfill);
    EXPECT_THAT(rig.catch_up(), SizeIs(4));
  }
}

TEST(Backfill, KeepsToItsRate) {
  Rig rig(200);
  rig.settings.backfill.rows_per_second = 20;
  rig.start_streaming();
  const Clock::time_point begun = Clock::now();
  rig.await_exit(rig.ask_for(backfill));
  EXPECT_NEAR(std::chrono::duration<double>(Clock::now() - begun).count(), 10, 1.5);
}

TEST(Backfill, EndsWhenItIsCancelled) {
  Rig rig(200);
  rig.settings.backfill.rows_per_second = 20;
  rig.start_streaming();
  const Program& waiting = rig.ask_for(backfill);
  rig.hazards.at("backfill.chunk-read", [&] { rig.ask_for(Request::Kind::cancel); });
  EXPECT_THAT(rig.await_exit(waiting).what(), HasSubstr("cancelled"));
  EXPECT_LT(rig.catch_up().size(), 60);
}

TEST(Backfill, LetsTheStreamGoOnWhileItsTableIsLocked) {
  Rig rig(1);
  const TableName locked = captured("t2");
  rig.create(locked, 1);
  rig.start_streaming();
  int locker = 0;
  rig.hazards.at("reader.open", [&] { rig.database.lock(locker = rig.database.begin(), locked); });
  rig.request({backfill, random_id(), {locked}}, false);
  ASSERT_TRUE(rig.wait_until([&] { return locker != 0; }));
  rig.put(2);
  rig.sleep(seconds(1));
  EXPECT_THAT(rig.new_events(), ElementsAre("c 2"));
  rig.database.roll_back(locker);
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1"));
}

TEST(Backfill, OfALockedTableDoesNotHoldUpThatOfAnother) {
  Rig rig(1);
  const TableName locked = captured("t2");
  rig.create(locked, 2);
  rig.start_streaming();
  int locker = 0;
  rig.hazards.at("reader.open", [&] { rig.database.lock(locker = rig.database.begin(), locked); });
  rig.request({backfill, random_id(), {locked}}, false);
  ASSERT_TRUE(rig.wait_until([&] { return locker != 0; }));
  EXPECT_STREQ(rig.await_exit(rig.ask_for(backfill)).what(), "");
  EXPECT_THAT(rig.new_events(), ElementsAre("r 1"));
}

TEST(Backfill, ReadsANewTableWithTheWritesThatTheLogMissed) {
  Rig rig(0);
  rig.start_streaming();
  const TableName added = captured("t2");
  rig.create(added, 1);
  const int unpublished = rig.database.begin();
  rig.database.put(unpublished, added, 2);
  rig.runtime.after(seconds(20), [&] { rig.database.commit(unpublished); });
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1", "r 2"));
}

TEST(Backfill, MissesNoRowThatMovesInStorage) {
  Rig rig(0);
  rig.database.offers_storage_order = true;
  rig.settings.backfill.rows_per_second = 20;
  rig.start_streaming();
  const TableName added = captured("t2");
  rig.create(added, 40);
  rig.meanwhile(
      "backfill.chunk-read",
      [&] {
        rig.write([&](int transaction) {
          for (int key = 1; key <= 40; key += 2) rig.database.put(transaction, added, key);
        });
      },
      4);
  const std::vector<std::string> events = rig.catch_up();
  for (int key = 2; key <= 40; key += 2) EXPECT_EQ(std::ranges::count(events, fmt::format("r {}", key)), 1);
}

}  // namespace
}  // namespace tailrace::sim
