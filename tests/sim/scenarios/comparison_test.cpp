#include "sim/scenarios/rig.h"

// The counts are those of missing, extra and different keys.
namespace tailrace::sim {
namespace {

TEST(Comparison, CountsEachKindOfDifferenceAndHasThemRepaired) {
  Rig rig(10);
  rig.broker.partition_count = 3;
  rig.start_streaming();
  EXPECT_THAT(rig.verify_counts(), ElementsAre(0, 0, 0));
  rig.database.edit_silently(rig.t, {{11, true}, {1, false}, {2, false}, {3, true}, {4, true}, {5, true}});
  EXPECT_THAT(rig.verify_counts(true), ElementsAre(1, 2, 3));
  EXPECT_THAT(rig.catch_up(), SizeIs(6));
  EXPECT_THAT(rig.verify_counts(), ElementsAre(0, 0, 0));
}

TEST(Comparison, PassesOverKeysThatAreWrittenWhileItRuns) {
  for (const char* point : {"topics.read", "reader.select", "reader.select answer"}) {
    Rig rig(3);
    rig.start_streaming();
    rig.hazards.at(point, [&] {
      rig.database.delay_log(seconds(5));
      rig.put(1);
      rig.remove(2);
      rig.put(4);
    });
    EXPECT_THAT(rig.verify_counts(), ElementsAre(0, 0, 0));
    EXPECT_THAT(rig.new_events(), ElementsAre("u 1", "d 2", "c 4"));
  }
}

TEST(Comparison, WaitsForACommitThatIsInTheTopicButNotYetVisible) {
  Rig rig(1);
  rig.start_streaming();
  rig.put(1, seconds(30));
  EXPECT_THAT(rig.verify_counts(), ElementsAre(0, 0, 0));
}

TEST(Comparison, DoesNotLetItsBacklogExcuseAKey) {
  Rig rig(1);
  rig.start_streaming();
  rig.database.delay_log(seconds(10));
  rig.put(1);
  rig.database.edit_silently(rig.t, {{1, true}});
  EXPECT_THAT(rig.verify_counts(), ElementsAre(0, 0, 1));
}

TEST(Comparison, IsNotMisledByCompactionWhileItReads) {
  Rig rig(200);
  rig.start_streaming();
  rig.hazards.at("topics.read answer", [&] {
    rig.put(150);
    rig.sleep(seconds(1));
    rig.broker.compact();
  });
  EXPECT_THAT(rig.verify_counts(), ElementsAre(0, 0, 0));
  EXPECT_THAT(rig.broker.find(topic_of(rig.t))->partitions.front().records, SizeIs(200));
}

TEST(Comparison, CountsTheBacklogOfAPipelineThatIsDown) {
  Rig rig(1);
  rig.stop(rig.start_streaming());
  rig.put(2);
  EXPECT_THAT(rig.verify_counts(), ElementsAre(1, 0, 0));
}

TEST(Comparison, BeginsAgainIfTheTableIsSwappedUnderIt) {
  Rig rig(2);
  rig.start_streaming();
  rig.hazards.at("topics.read", [&] { EXPECT_TRUE(rig.database.swap(rig.t, {})); });
  EXPECT_THAT(rig.verify_counts(), ElementsAre(0, 0, 0));
  EXPECT_GE(rig.hazards.visits("topics.read"), 2);
}

}  // namespace
}  // namespace tailrace::sim
