#include "sim/scenarios/rig.h"

namespace tailrace::sim {
namespace {

// As a consumer's request does.
void make_again(Rig& rig, const TableName& table) {
  rig.broker.remove(topic_of(table));
  rig.broker.create({topic_of(table), true, false});
}

TEST(Topic, ThatIsMadeAgainIsRefilledAndCompacted) {
  Rig rig(2);
  const Program& program = rig.start_streaming();
  make_again(rig, rig.t);
  EXPECT_THAT(rig.catch_up(), UnorderedElementsAre("r 1", "r 2"));
  EXPECT_TRUE(rig.broker.find(topic_of(rig.t))->compacted);
  EXPECT_FALSE(program.ended);
}

TEST(Topic, ThatIsMadeAgainJustAfterANewTablesBackfillIsRefilled) {
  Rig rig(0);
  rig.start_streaming();
  const TableName late = captured("t2");
  rig.hazards.at("backfill.chunk-merged",
                 [&] { rig.hazards.at("commit.after", [&] { make_again(rig, late); }); });
  rig.create(late, 2);
  rig.catch_up();
  EXPECT_THAT(rig.broker.last_values(topic_of(late)), SizeIs(2));
}

TEST(Topic, ThatItMayNotMakeIsRefilledOnceSomebodyHas) {
  Rig rig(2);
  rig.settings.sink.create_topics = false;
  rig.broker.create({topic_of(rig.t)});
  rig.start_streaming();
  rig.broker.remove(topic_of(rig.t));
  rig.sleep(seconds(20));
  EXPECT_EQ(rig.broker.find(topic_of(rig.t)), nullptr);
  rig.broker.create({topic_of(rig.t)});
  EXPECT_THAT(rig.catch_up(), UnorderedElementsAre("r 1", "r 2"));
}

TEST(Topic, WhoseIdWasNeverStoredGetsNothing) {
  Rig rig(2);
  rig.stop(rig.start_streaming());
  State state = *rig.broker.state();
  state.edit_tables().at(rig.t).topic_id.clear();
  state.edit_key_pins().partitions.clear();
  rig.broker.overwrite_state(state);
  rig.hazards.at("reader.select", [] { ADD_FAILURE() << "the table is read"; });
  rig.run();
  EXPECT_THAT(rig.catch_up(), IsEmpty());
  EXPECT_THAT(rig.broker.state()->tables().at(rig.t).topic_id, Not(IsEmpty()));
}

TEST(Topic, ThatGrowsKeepsItsKeysWhereTheyAreUntilItIsMadeAgain) {
  Rig rig(20);
  Program& first = rig.start_streaming();
  rig.broker.add_partition(topic_of(rig.t));
  for (int key = 1; key <= 10; ++key) rig.put(key);
  rig.catch_up();
  rig.stop(first);
  for (int key = 11; key <= 20; ++key) rig.remove(key);
  rig.start_streaming();
  EXPECT_THAT(rig.verify_counts(), ElementsAre(0, 0, 0));
  EXPECT_THAT(rig.broker.find(topic_of(rig.t))->partitions.at(1).records, IsEmpty());

  rig.broker.partition_count = 2;
  make_again(rig, rig.t);
  EXPECT_THAT(rig.catch_up(), SizeIs(10));
  EXPECT_THAT(rig.broker.find(topic_of(rig.t))->partitions.at(1).records, Not(IsEmpty()));
}

}  // namespace
}  // namespace tailrace::sim
