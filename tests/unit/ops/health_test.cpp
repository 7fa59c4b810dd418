#include "ops/health.h"

#include <gmock/gmock.h>
#include "metrics/monitor.h"

namespace tailrace::ops {
namespace {

using testing::HasSubstr;

TEST(Watchdog, FindsAThreadThatShowsNoLifeAndForgivesItOnceItDoes) {
  Watchdog watchdog(3);
  MetricsSnapshot reading{.writer_ticks = 5};
  for (int second = 0; second < 3; ++second) {
    ++reading.reader_ticks;
    EXPECT_TRUE(watchdog.judge(reading).is_good);
  }
  ++reading.reader_ticks;
  const Verdict verdict = watchdog.judge(reading);
  EXPECT_FALSE(verdict.is_good);
  EXPECT_THAT(verdict.reason, HasSubstr("writes to the sink"));
  reading.writer_ticks = 6;
  EXPECT_TRUE(watchdog.judge(reading).is_good);
}

TEST(Watchdog, ExpectsNothingOfAWriterThatDoesNotExist) {
  Watchdog watchdog(2);
  MetricsSnapshot reading;
  for (; reading.reader_ticks < 9; ++reading.reader_ticks) EXPECT_TRUE(watchdog.judge(reading).is_good);
  watchdog.judge(reading);
  watchdog.judge(reading);
  EXPECT_THAT(watchdog.judge(reading).reason, HasSubstr("reads the database"));
}

TEST(Readiness, HoldsInEveryPhaseButTheStart) {
  using enum MetricsSnapshot::Phase;
  EXPECT_FALSE(judge_readiness({.phase = starting}).is_good);
  for (const auto phase : {standby, snapshot, streaming})
    EXPECT_TRUE(judge_readiness({.phase = phase}).is_good);
}

TEST(Readiness, ComesBackWithACommitAndNotWithANewAttempt) {
  Monitor monitor;
  monitor.note({Incident::Kind::outage, "no route"});
  monitor.enter(MetricsSnapshot::Phase::streaming);
  EXPECT_EQ(judge_readiness(monitor.read()).reason, "no route");
  monitor.committed({}, {}, std::make_shared<TableStates>());
  EXPECT_TRUE(judge_readiness(monitor.read()).is_good);
}

TEST(Lag, IsTheLastLatencyPlusTheWaitAndNothingOnceTheLogIsQuiet) {
  using std::chrono::seconds;
  const Clock::time_point start = Clock::now();
  MetricsSnapshot reading{.taken_at = start + seconds(1),
                          .phase = MetricsSnapshot::Phase::streaming,
                          .last_latency_s = 40,
                          .last_latency_at = start};
  EXPECT_EQ(reading.lag_s(), 40);
  reading.taken_at = start + seconds(10);
  EXPECT_EQ(reading.lag_s(), 0);
  reading.waiting_since = start + seconds(1);
  EXPECT_EQ(reading.lag_s(), 49);
}

TEST(Lag, GrowsWhileNotEvenAnIdleCommitIsMade) {
  const Clock::time_point start = Clock::now();
  const MetricsSnapshot reading{.taken_at = start + std::chrono::seconds(30),
                                .phase = MetricsSnapshot::Phase::streaming,
                                .moved_at = start};
  EXPECT_EQ(reading.lag_s(), 30);
}

}  // namespace
}  // namespace tailrace::ops
