#include "sim/scenarios/records.h"

namespace tailrace::sim {
namespace {

constexpr RunOptions as_standby{.standby = true};

bool is_standing_by(Program& program) {
  return program.monitor.read().phase == MetricsSnapshot::Phase::standby;
}

// Seconds until a row that is written now has been delivered.
double time_to_deliver(Rig& rig) {
  const Clock::time_point begun = Clock::now();
  rig.put(2);
  EXPECT_TRUE(rig.wait_until([&] { return !rig.new_events().empty(); }));
  return std::chrono::duration<double>(Clock::now() - begun).count();
}

// An instance that streams, and one that stands by.
std::pair<Program&, Program&> start_pair(Rig& rig) {
  Program& active = rig.start_streaming(as_standby);
  Program& standby = rig.run(as_standby);
  EXPECT_TRUE(rig.wait_until([&] { return is_standing_by(standby); }));
  return {active, standby};
}

TEST(Standby, LeavesALiveInstanceAlone) {
  Rig rig(1);
  const auto [active, standby] = start_pair(rig);
  rig.sleep(seconds(120));
  EXPECT_TRUE(is_standing_by(standby));
  EXPECT_EQ(rig.hazards.visits("sink.open"), 1);
}

// A rival may have seen the first id. With that id again, each of the two could be the other's predecessor.
TEST(Standby, ClaimsUnderANewIdAfterAClaimThatFailed) {
  Rig rig(1);
  Program& active = start_pair(rig).first;
  std::string first;
  rig.hazards.at("claim.stored", [&] {
    first = rig.broker.state()->checkpoint.instance;
    throw Outage("the claim's answer is lost");
  });
  rig.stop(active);
  rig.put(2);
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 2"));
  EXPECT_FALSE(first.empty());
  EXPECT_NE(rig.broker.state()->checkpoint.instance, first);
}

TEST(Standby, TakesOverAtOnceFromAnInstanceThatStops) {
  Rig rig(1);
  rig.stop(start_pair(rig).first);
  EXPECT_LT(time_to_deliver(rig), 1);
}

TEST(Standby, TakesOverTenSecondsAfterTheLastHeartbeatOfOneThatCrashes) {
  Rig rig(1);
  rig.hazards.crash(start_pair(rig).first.process, "any moment");
  EXPECT_NEAR(time_to_deliver(rig), 9.5, 1.5);
}

TEST(Standby, FencesAFrozenInstanceWhichThenStandsBy) {
  Rig rig(1);
  Program& frozen = start_pair(rig).first;
  rig.hazards.at("sink.write answer",
                 [&] { rig.hazards.freeze(frozen.process, seconds(30), "an open transaction"); });
  rig.put(2);
  ASSERT_TRUE(rig.wait_until([&] { return is_standing_by(frozen); }));
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 2"));
  EXPECT_EQ(rig.hazards.visits("sink.open"), 2);
}

TEST(Standby, ReplacesAFrozenInstanceThatIsNoStandbyAndEndsWhenItWakes) {
  Rig rig(0);
  Program& frozen = rig.start_streaming();
  Program& standby = rig.run(as_standby);
  ASSERT_TRUE(rig.wait_until([&] { return is_standing_by(standby); }));
  rig.put(1);
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 1"));
  rig.hazards.freeze(frozen.process, seconds(30), "any moment");
  EXPECT_LT(time_to_deliver(rig), 20);

  const Error error = rig.await_exit(frozen);
  EXPECT_EQ(error.kind(), ErrorKind::replaced);
  EXPECT_THAT(error.what(), HasSubstr("has taken over"));
  rig.put(3);
  rig.catch_up();
  rig.stop(standby);
  EXPECT_THAT(records_of(rig, rig.t), ElementsAre("c 1", "c 2", "c 3"));
}

TEST(Standby, DoesNotTakeItsOwnFreezeForSilence) {
  Rig rig(1);
  const auto [active, standby] = start_pair(rig);
  rig.hazards.freeze(active.process, seconds(61), "any moment");
  rig.hazards.freeze(standby.process, seconds(60), "any moment");
  rig.sleep(seconds(90));
  EXPECT_TRUE(is_standing_by(standby));
  EXPECT_NE(rig.broker.last_opener, &standby.process);
}

TEST(Takeover, LeavesTheSinkToTheInstanceThatTookOver) {
  Rig rig(1);
  const Program& first = rig.start_streaming();
  const Program& second = rig.run();
  EXPECT_EQ(rig.await_exit(first).kind(), ErrorKind::replaced);
  EXPECT_LT(time_to_deliver(rig), 1);
  EXPECT_EQ(rig.broker.last_opener, &second.process);
  EXPECT_EQ(rig.hazards.visits("sink.open"), 2);
}

TEST(Failover, LeavesAHostThatHasBecomeAStandbyThoughItsConnectionsLast) {
  Rig rig(1, {.hosts = 2});
  rig.start_streaming();
  rig.database.primary = 1;
  std::swap(rig.database.hosts[0].claims_primary, rig.database.hosts[1].claims_primary);
  EXPECT_LT(time_to_deliver(rig), 2);
}

TEST(Failover, ReadsNeitherOfTwoHostsThatClaimToBeThePrimary) {
  Rig rig(1, {.hosts = 2});
  rig.start_streaming();
  rig.database.hosts[1].claims_primary = true;
  rig.sleep(seconds(2));
  rig.runtime.after(seconds(30), [&] { rig.database.hosts[1].claims_primary = false; });
  EXPECT_NEAR(time_to_deliver(rig), 33, 3);
}

}  // namespace
}  // namespace tailrace::sim
