#include <algorithm>

#include "sim/models/session.h"
#include "sim/scenarios/rig.h"

namespace tailrace::sim {
namespace {

// Batches of a few records, and retries with no pause.
void use_small_batches(Rig& rig) {
  rig.tuning.batch_bytes = 800;
  rig.tuning.batch_bytes_max = 1600;
  rig.tuning.queue_bytes_max = 8000;
  rig.tuning.commit_interval = rig.tuning.retry_delay_min = rig.tuning.retry_delay_max = Milliseconds(0);
}

// Transactions of up to 25 writes, a few milliseconds apart.
void write_history(Rig& rig, int transactions) {
  Random& dice = rig.runtime.dice;
  for (; transactions > 0; --transactions) {
    rig.write([&](int transaction) {
      for (int writes = dice.one_in(8) ? 25 : dice.between(0, 3); writes > 0; --writes) {
        const int key = dice.between(1, 100);
        if (!dice.one_in(5) || !rig.database.remove(transaction, rig.t, key))
          rig.database.put(transaction, rig.t, key);
      }
    });
    rig.sleep(Milliseconds(10));
  }
}

// The transactions whose events lie in more than one commit.
std::size_t count_torn(const Rig& rig) {
  std::map<Stamp, std::size_t> commit_of;
  for (const Event& event : rig.checker.events()) commit_of[event.stamp] = event.commit;
  return std::ranges::count_if(rig.database.log(), [&](const LogEntry& entry) {
    return !entry.writes.empty() &&
           commit_of[entry.writes.front().stamp] != commit_of[entry.writes.back().stamp];
  });
}

void expect_no_row_read_twice(const Rig& rig) {
  std::set<std::int64_t> read;
  for (const Event& event : rig.checker.events())
    EXPECT_TRUE(event.op != 'r' || read.insert(event.key).second) << "key " << event.key;
}

// The outages begin after the first connect, since one before it ends the process.
void stream_through_outages(Rig& rig) {
  use_small_batches(rig);
  rig.hazards.at("attach.saved",
                 [&] { rig.hazards.rates = {.fault_percent = 30, .faults = {Fault::outage, Fault::late}}; });
  rig.run();
  write_history(rig, 60);
  rig.hazards.rates = {};
  rig.catch_up();
  expect_no_row_read_twice(rig);
}

TEST(Stream, DeliversTheSnapshotAndThenEveryChange) {
  Rig rig(60);
  use_small_batches(rig);
  rig.run();
  ASSERT_TRUE(rig.wait_until([&] { return rig.hazards.visits("snapshot.opened") > 0; }));
  const Stamp snapshot_at = rig.database.last_stamp();
  write_history(rig, 30);
  rig.catch_up();

  const std::vector<Event>& events = rig.checker.events();
  ASSERT_EQ(events.size(), 60 + rig.database.last_stamp() - snapshot_at);
  EXPECT_EQ(events[59].read, Event::Read::last_of_snapshot);
  EXPECT_EQ(std::ranges::count(events, Event::Read::snapshot, &Event::read), 59);
  EXPECT_TRUE(std::ranges::is_sorted(events, {}, &Event::stamp));
  EXPECT_EQ(rig.database.acknowledged, rig.database.log().size());
}

TEST(Stream, KeepsItsPromisesThroughRandomOutages) {
  std::uint64_t opens = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Rig rig(60, {}, seed);
    stream_through_outages(rig);
    EXPECT_EQ(count_torn(rig), 0);
    opens += rig.hazards.visits("sink.open");
  }
  EXPECT_GT(opens, 200);
}

TEST(Stream, SplitsATransactionThatOutlastsTheSinkAndStillDeliversItOnce) {
  std::size_t torn = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Rig rig(60, {}, seed);
    rig.broker.uncommitted_max = Milliseconds(0);
    stream_through_outages(rig);
    torn += count_torn(rig);
  }
  EXPECT_GT(torn, 40);
}

TEST(Stream, CommitsWholeTransactionsOnlyWhenStopped) {
  for (int changes = 1; changes < 60; changes += 3) {
    Rig rig(10);
    use_small_batches(rig);
    rig.settings.snapshot.mode = SnapshotMode::never;
    Program& program = rig.run();
    rig.settle();
    rig.hazards.at("log.next-change", [&] { program.process.stop.request_stop(); }, changes);
    write_history(rig, 30);
    EXPECT_STREQ(rig.await_exit(program).what(), "");

    const Checkpoint& checkpoint = rig.broker.state()->checkpoint;
    EXPECT_FALSE(checkpoint.split);
    EXPECT_LT(entries_before(*checkpoint.position), rig.database.log().size());
    EXPECT_EQ(std::ranges::count(rig.checker.events(), 'r', &Event::op), 0);
  }
}

TEST(Stream, GivesUpIfTheFirstConnectFails) {
  Rig rig(1);
  rig.hazards.inject("source.connect", Fault::outage);
  EXPECT_STREQ(rig.await_exit(rig.run()).what(), "outage at source.connect");
  EXPECT_EQ(rig.hazards.visits("sink.open"), 1);
}

TEST(Stream, DoesNotTakeAFirstCheckpointThatIsNotReadableYetForALostState) {
  Rig rig(1, like_mysql);
  rig.broker.settle_time_min = seconds(2);
  rig.hazards.inject("sink.prepare", Fault::outage);
  const Program& program = rig.run();
  EXPECT_THAT(rig.catch_up(), ElementsAre("r 1"));
  EXPECT_FALSE(program.ended);
}

TEST(Stream, StopsIfItsStateHasVanished) {
  for (const seconds age : {seconds(0), seconds(60)}) {
    Rig rig(1);
    const Program& program = rig.start_streaming();
    rig.sleep(age);
    rig.broker.drop_state();
    rig.broker.fence();
    EXPECT_THAT(rig.await_exit(program).what(), HasSubstr("vanished"));
  }
}

TEST(Stream, LearnsFromTheCheckpointWhetherACommitWithNoAnswerWasMade) {
  for (const auto& [point, fault] : {std::pair{"sink.commit", Fault::outage},
                                     {"sink.commit", Fault::late},
                                     {"sink.commit answer", Fault::outage}}) {
    Rig rig(1);
    rig.start_streaming();
    rig.hazards.at("sink.write", [&, at = point, what = fault] { rig.hazards.inject(at, what); });
    rig.put(2);
    EXPECT_THAT(rig.catch_up(), ElementsAre("c 2"));
    EXPECT_EQ(rig.hazards.visits("sink.open"), 2);
  }
}

TEST(Stream, StopsIfAnotherTransactionStandsWhereTheSplitOneWas) {
  Rig rig(1);
  rig.stop(rig.start_streaming());
  rig.put(2);
  State state = *rig.broker.state();
  state.checkpoint.split = {"other", 0};
  rig.broker.overwrite_state(state);
  EXPECT_THAT(rig.await_exit(rig.run()).fix(), HasSubstr("resync"));
  EXPECT_THAT(rig.new_events(), IsEmpty());
}

TEST(Stream, StopsBeforeItWritesARecordUnderAChangedKey) {
  Rig rig(1);
  rig.stop(rig.start_streaming());
  rig.database.set_key(rig.t, 1);
  rig.put(2);
  EXPECT_THAT(rig.await_exit(rig.run()).what(), HasSubstr("it was (id) and is now (version)"));
  EXPECT_THAT(rig.new_events(), IsEmpty());
}

TEST(Stream, EndsOnceItHasCaughtUpIfAskedTo) {
  Rig rig(1);
  rig.stop(rig.start_streaming());
  rig.put(2);
  rig.create(captured("t2"), 1);
  EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
  EXPECT_THAT(rig.new_events(), UnorderedElementsAre("c 2", "r 1"));
}

TEST(Stream, ResumesASnapshotAfterTheChangesThatCameMeanwhile) {
  Rig rig(40);
  use_small_batches(rig);
  rig.settings.snapshot.workers = 1;
  rig.hazards.at("snapshot.chunk-read", [&] { rig.sleep(seconds(1)); }, 4);
  rig.hazards.inject("snapshot.chunk-read", Fault::crash, 4);
  rig.await_exit(rig.run());
  ASSERT_THAT(rig.new_events(), testing::AllOf(Contains("r 1"), Not(Contains("r 40"))));
  rig.put(40);
  rig.run();
  const std::vector<std::string> events = rig.catch_up();
  EXPECT_EQ(events.front(), "u 40");
  EXPECT_EQ(events.back(), "r 40");
  expect_no_row_read_twice(rig);
}

TEST(Stream, BackfillsInPlaceOfASnapshotThatWouldHoldWritersUp) {
  Rig rig(3, like_mysql);
  const int locker = rig.database.begin();
  rig.database.lock(locker, rig.t);
  rig.runtime.after(seconds(2), [&] { rig.database.roll_back(locker); });
  rig.start_streaming();
  EXPECT_EQ(std::ranges::count(rig.checker.events(), Event::Read::incremental, &Event::read), 3);
}

}  // namespace
}  // namespace tailrace::sim
