// Tests of the simulator itself.

#include <csignal>
#include <tuple>
#include "base/thread.h"
#include "sim/scenarios/rig.h"
#include "sim/search/trial.h"

namespace tailrace::sim {
namespace {

TEST(Simulator, RepeatsASeedExactlyAndGivesEachSeedAnotherRun) {
  std::set<std::uint64_t> digests;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Outcome first = run_trial(seed);
    const Outcome second = run_trial(seed);
    EXPECT_EQ(first.digest, second.digest) << "seed " << seed;
    EXPECT_EQ(first.trace_tail, second.trace_tail) << "seed " << seed;
    digests.insert(first.digest);
  }
  EXPECT_THAT(digests, SizeIs(8));
}

TEST(Simulator, RunsTheSameWhetherOrNotItPrintsItsTrace) {
  testing::internal::CaptureStdout();
  const Outcome printed = run_trial(1, Trace::Output::calls);
  EXPECT_THAT(testing::internal::GetCapturedStdout(), HasSubstr("at sink.commit answer"));
  EXPECT_EQ(printed.digest, run_trial(1).digest);
}

// Two threads add to a counter, and let go of the lock between reading and writing it.
int count_with_a_race(std::uint64_t seed) {
  SimulatedRuntime runtime(seed);
  runtime.preemption.yield_one_in = 2;
  Mutex mutex;
  int count = 0;
  const auto add = [&](const std::stop_token&) {
    const int seen = [&] {
      const Lock lock(mutex);
      return count;
    }();
    const Lock lock(mutex);
    count = seen + 1;
  };
  {
    const Thread one("one", add);
    const Thread other("other", add);
  }
  return count;
}

TEST(SimulatedRuntime, FindsBothOutcomesOfARace) {
  std::set<int> counts;
  for (std::uint64_t seed = 0; seed < 50; ++seed) counts.insert(count_with_a_race(seed));
  EXPECT_THAT(counts, ElementsAre(1, 2));
}

TEST(SimulatedRuntime, EndsASleepAtItsTimeOrAtAStop) {
  SimulatedRuntime runtime(1);
  std::stop_source stop;
  runtime.after(std::chrono::hours(30), [&] { stop.request_stop(); });
  EXPECT_TRUE(sleep_for(std::chrono::hours(20), stop.get_token()));
  EXPECT_FALSE(sleep_for(std::chrono::hours(20), stop.get_token()));
  EXPECT_EQ(runtime.elapsed() / std::chrono::hours(1), 30);
}

void lock_in_both_orders() {
  SimulatedRuntime runtime(1);
  const auto lock_both = [&](Mutex& first, Mutex& second) {
    const Lock outer(first);
    runtime.sleep(seconds(1));
    const Lock inner(second);
  };
  Mutex a;
  Mutex b;
  const Thread other("other", [&](const std::stop_token&) { lock_both(b, a); });
  lock_both(a, b);
}

void wait_for_nobody() {
  const SimulatedRuntime runtime(1);
  Mutex mutex;
  const Lock lock(mutex);
  ConditionVariable().wait(mutex, [] { return false; });
}

TEST(SimulatedRuntimeDeathTest, ReportsADeadlock) {
  const auto run = [](void (*deadlock)()) {
    std::ignore = std::signal(SIGABRT, SIG_DFL);  // A sanitizer would report the abort.
    deadlock();
  };
  EXPECT_DEATH(run(lock_in_both_orders), "world/other waits for a mutex that world/main holds");
  EXPECT_DEATH(run(wait_for_nobody), "deadlock");
}

TEST(Checker, FindsATopicThatIsNotItsTable) {
  Rig rig(1);
  rig.start_streaming();
  const Stamp version = rig.database.find(rig.t)->logged.at(1).version;
  rig.database.edit_silently(rig.t, {{1, false}});
  rig.expected_violation = fmt::format(
      "a compacted topic is the table: in s.t, key 1 is absent in the table and {} in the topic", version);
  rig.catch_up();
}

TEST(Checker, FindsWorkThatDoesNotEnd) {
  Rig rig(1);
  rig.start_streaming();
  rig.database.delay_log(std::chrono::hours(1));
  rig.put(1);
  rig.expected_violation = "all work ends: the pipeline has not caught up in five minutes";
  rig.settle();
}

}  // namespace
}  // namespace tailrace::sim
