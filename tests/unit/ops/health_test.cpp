#include "ops/health.h"

#include <gmock/gmock.h>
#include "metrics/monitor.h"

namespace tailrace::ops {
namespace {

using testing::HasSubstr;

TEST(Watchdog, FindsAThreadThatShowsNoLifeAndForgivesItOnceItDoes) {
  Watchdog watchdog(3);
  MetricsSnapshot metrics{.writer_ticks = 5};
  for (int second = 0; second < 3; ++second) {
    ++metrics.reader_ticks;
    EXPECT_TRUE(watchdog.check(metrics).ok);
  }
  ++metrics.reader_ticks;
  const ProbeResult result = watchdog.check(metrics);
  EXPECT_FALSE(result.ok);
  EXPECT_THAT(result.reason, HasSubstr("writes to the sink"));
  metrics.writer_ticks = 6;
  EXPECT_TRUE(watchdog.check(metrics).ok);
}

TEST(Watchdog, ExpectsNothingOfAWriterThatDoesNotExist) {
  Watchdog watchdog(2);
  MetricsSnapshot metrics;
  for (; metrics.reader_ticks < 9; ++metrics.reader_ticks) EXPECT_TRUE(watchdog.check(metrics).ok);
  watchdog.check(metrics);
  watchdog.check(metrics);
  EXPECT_THAT(watchdog.check(metrics).reason, HasSubstr("reads the database"));
}

TEST(Readiness, HoldsInEveryPhaseButTheStart) {
  using enum MetricsSnapshot::Phase;
  EXPECT_FALSE(check_readiness({.phase = starting}).ok);
  for (const auto phase : {standby, snapshot, streaming}) EXPECT_TRUE(check_readiness({.phase = phase}).ok);
}

TEST(Readiness, ComesBackWithACommitAndNotWithANewAttempt) {
  Monitor monitor;
  monitor.note({Incident::Kind::outage, "no route"});
  monitor.enter(MetricsSnapshot::Phase::streaming);
  EXPECT_EQ(check_readiness(monitor.read()).reason, "no route");
  monitor.committed({}, {}, std::make_shared<TableStates>());
  EXPECT_TRUE(check_readiness(monitor.read()).ok);
}

TEST(Lag, IsTheLastLatencyPlusTheWaitAndNothingOnceTheLogIsQuiet) {
  using std::chrono::seconds;
  const Clock::time_point start = Clock::now();
  MetricsSnapshot metrics{.taken_at = start + seconds(1),
                          .phase = MetricsSnapshot::Phase::streaming,
                          .last_latency_s = 40,
                          .last_latency_at = start};
  EXPECT_EQ(metrics.lag_s(), 40);
  metrics.taken_at = start + seconds(10);
  EXPECT_EQ(metrics.lag_s(), 0);
  metrics.waiting_since = start + seconds(1);
  EXPECT_EQ(metrics.lag_s(), 49);
}

TEST(Lag, GrowsFromTheLastCommitOnceABusySourceFallsSilent) {
  const Clock::time_point start = Clock::now();
  MetricsSnapshot metrics{.phase = MetricsSnapshot::Phase::streaming,
                          .last_latency_s = 0.25,
                          .last_latency_at = start,
                          .last_latency_gap = Milliseconds(10),
                          .heard_at = start};
  for (const int ms : {500, 5000, 30'000}) {
    metrics.moved_at = metrics.taken_at = start + Milliseconds(ms);  // Idle commits go on.
    EXPECT_EQ(metrics.lag_s(), 0.25 + ms / 1000.0);
  }
  metrics.waiting_since = start + std::chrono::seconds(10);
  EXPECT_EQ(metrics.lag_s(), 30.25);
}

TEST(Lag, StaysZeroBetweenTheSignsOfLifeOfAQuietSource) {
  const Clock::time_point start = Clock::now();
  MetricsSnapshot metrics{.taken_at = start + Milliseconds(1200),
                          .phase = MetricsSnapshot::Phase::streaming,
                          .last_latency_gap = Milliseconds(10),
                          .heard_at = start};
  EXPECT_EQ(metrics.lag_s(), 0);
  metrics.taken_at = start + std::chrono::seconds(3);
  EXPECT_EQ(metrics.lag_s(), 3);
}

TEST(Lag, GrowsWhileNotEvenAnIdleCommitIsMade) {
  const Clock::time_point start = Clock::now();
  const MetricsSnapshot metrics{.taken_at = start + std::chrono::seconds(30),
                                .phase = MetricsSnapshot::Phase::streaming,
                                .moved_at = start};
  EXPECT_EQ(metrics.lag_s(), 30);
}

}  // namespace
}  // namespace tailrace::ops
