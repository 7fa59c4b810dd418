// Work that spans many commits, while the table is written or the process is interrupted.

#include <algorithm>

#include "sim/scenarios/records.h"

namespace tailrace::sim {
namespace {

class LongWork : public testing::TestWithParam<WorldOptions> {};

INSTANTIATE_TEST_SUITE_P(, LongWork, testing::Values(WorldOptions(), like_mysql),
                         testing::PrintToStringParamName());

const std::vector<Job>& jobs_of_t(Rig& rig) {
  return rig.broker.state()->tables().at(rig.t).jobs;
}

// Starts an instance, and kills it as soon as it has committed more events. Returns how many there are now.
std::size_t crash_after_more_events(Rig& rig) {
  const std::size_t before = rig.checker.events().size();
  Program& program = rig.run();
  EXPECT_TRUE(rig.wait_until([&] { return rig.checker.events().size() > before; }));
  rig.hazards.crash(program.process, "any moment");
  rig.await_exit(program);
  return rig.checker.events().size();
}

// Makes any transaction of more than a few changes take many commits, with time between them.
void split_transactions(Rig& rig) {
  rig.tuning.batch_bytes = 500;
  rig.tuning.batch_bytes_max = 1000;
  rig.tuning.queue_bytes_max = 4000;
  rig.broker.uncommitted_max = Milliseconds(0);
  rig.broker.settle_time_min = Milliseconds(50);
}

TEST_P(LongWork, ABackfillLetsChangesFlowAndKeepsToItsRate) {
  Rig rig(300, GetParam());
  rig.settings.snapshot.mode = SnapshotMode::never;
  rig.settings.backfill.rows_per_second = 100;
  rig.run();
  rig.settle();
  const Clock::time_point begun = Clock::now();
  const Program& request = rig.ask_for(Request::Kind::backfill);
  ASSERT_TRUE(rig.wait_until([&] { return !rig.checker.events().empty(); }));
  rig.put(1);
  rig.put(300);
  rig.remove(299);
  ASSERT_THAT(jobs_of_t(rig), SizeIs(1));
  EXPECT_EQ(jobs_of_t(rig).front().kind, Job::Kind::backfill);
  EXPECT_GT(jobs_of_t(rig).front().rows_read, 0);
  EXPECT_LT(jobs_of_t(rig).front().rows_read, 300);
  EXPECT_STREQ(rig.await_exit(request).what(), "");

  EXPECT_GT(Clock::now() - begun, Milliseconds(2500));
  EXPECT_THAT(jobs_of_t(rig), IsEmpty());
  EXPECT_THAT(rig.catch_up(), Not(Contains("r 299")));
  EXPECT_EQ(rig.checker.events().back().read, Event::Read::incremental);
}

TEST_P(LongWork, ABackfillWaitsForThePipelineAndGoesOnAfterEachCrash) {
  Rig rig(500, GetParam());
  rig.settings.snapshot.mode = SnapshotMode::never;
  rig.settings.backfill.rows_per_second = 100;
  EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
  EXPECT_STREQ(rig.await_exit(rig.request({Request::Kind::backfill, random_id(), {rig.t}}, false)).what(),
               "");
  crash_after_more_events(rig);
  ASSERT_LT(crash_after_more_events(rig), 500);
  rig.settings.backfill.rows_per_second.reset();
  rig.run_until_caught_up();
  EXPECT_EQ(records_of(rig, rig.t), reads_through(500));
}

TEST_P(LongWork, ARepairOfADeletedTopicGoesOnFromWhereItHadSentRows) {
  Rig rig(200, GetParam());
  rig.tuning.chunk_rows_max = 10;
  rig.run_until_caught_up();
  rig.broker.remove(topic_of(rig.t));
  rig.hazards.inject("backfill.chunk-merged", Fault::crash, 12);
  rig.await_exit(rig.run());
  rig.sleep(seconds(1));  // Its last commit becomes readable.
  ASSERT_THAT(jobs_of_t(rig), SizeIs(1));
  const Job job = jobs_of_t(rig).front();
  EXPECT_EQ(job.kind, Job::Kind::repair);
  EXPECT_GT(job.rows_read, 0);
  EXPECT_THAT(records_of(rig, rig.t), SizeIs(testing::AllOf(testing::Gt(job.rows_read), testing::Lt(200U))));

  rig.run_until_caught_up();
  EXPECT_THAT(rig.trace.tail(), HasSubstr(fmt::format("goes on after {} rows", job.rows_read)));
  EXPECT_EQ(records_of(rig, rig.t), reads_through(200));
}

TEST_P(LongWork, ASnapshotEndsCleanlyAtAStopAndGoesOnAtTheNextStart) {
  for (const bool has_topics : {true, false}) {
    Rig rig(200, GetParam());
    rig.broker.has_topics = has_topics;
    rig.tuning.batch_bytes = 500;
    rig.tuning.batch_bytes_max = 1000;
    rig.settings.snapshot.workers = 1;
    rig.hazards.at("snapshot.chunk-read", [&] { rig.sleep(seconds(3)); }, 3);
    Program& program = rig.run();
    ASSERT_TRUE(rig.wait_until([&] { return !rig.checker.events().empty(); }));
    rig.stop(program);
    EXPECT_TRUE(has_rows_to_read(rig.broker.state()->tables()));
    rig.run_until_caught_up();
    EXPECT_THAT(records_of(rig, rig.t), testing::UnorderedElementsAreArray(reads_through(200)));
  }
}

TEST_P(LongWork, CrashesNeverSeparateTheRecordsOfAKeyChange) {
  constexpr int rows = 100;
  Rig rig(rows, GetParam());
  rig.settings.snapshot.mode = SnapshotMode::never;
  split_transactions(rig);
  EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
  std::vector<std::string> expected;
  rig.write([&](int transaction) {
    for (int key = 1; key <= rows; ++key) {
      rig.database.change_key(transaction, rig.t, key, rows + key);
      expected.insert(expected.end(), {fmt::format("d {}", key), fmt::format("tombstone {}", key),
                                       fmt::format("c {}", rows + key)});
    }
  });
  crash_after_more_events(rig);
  ASSERT_LT(crash_after_more_events(rig), 2 * rows);
  rig.run_until_caught_up();
  EXPECT_EQ(records_of(rig, rig.t), expected);
}

TEST_P(LongWork, ATruncateThatCrashesBetweenItsCommitsDeletesEachKeyOnce) {
  constexpr int rows = 200;
  Rig rig(rows, GetParam());
  rig.broker.partition_count = 2;
  rig.run_until_caught_up();
  split_transactions(rig);
  rig.write([&](int transaction) {
    rig.database.truncate(transaction, rig.t);
    rig.database.put(transaction, rig.t, 1);
  });
  ASSERT_LT(crash_after_more_events(rig), 2 * rows);
  rig.run_until_caught_up();
  Histories expected{{1, "r d tombstone c"}};
  for (int key = 2; key <= rows; ++key) expected[key] = "r d tombstone";
  EXPECT_EQ(histories_of(rig, rig.t), expected);
}

TEST_P(LongWork, VerifyFindsNoDifferenceInASoundTopicUnderHeavyWrites) {
  constexpr int rows = 100;
  Rig rig(rows, GetParam());
  rig.broker.partition_count = 3;
  rig.hazards.latency_max = Milliseconds(20);
  rig.start_streaming();
  const auto write_a_turn = [&] {
    const int key = rig.runtime.dice.between(1, rows);
    rig.put(rig.runtime.dice.between(1, rows));
    rig.write([&](int transaction) { rig.database.remove(transaction, rig.t, rows + key); });
    rig.write([&](int transaction) { rig.database.change_key(transaction, rig.t, key, rows + key); });
    rig.put(key);
  };
  for (int run = 0; run < 3; ++run) {
    Verification found;
    const std::size_t events = rig.checker.events().size();
    const Program& program = rig.verify(false, [&](const Verification& result) { found = result; });
    for (; !program.ended && !rig.trace.violation(); rig.sleep(Milliseconds(30))) write_a_turn();
    ASSERT_THAT(found.verdicts, SizeIs(1));
    EXPECT_TRUE(found.live);
    EXPECT_FALSE(found.verdicts.front().differs());
    EXPECT_GE(found.verdicts.front().rows, rows - 1);
    EXPECT_GT(rig.checker.events().size() - events, 100);
  }
  rig.catch_up();
}

}  // namespace
}  // namespace tailrace::sim
