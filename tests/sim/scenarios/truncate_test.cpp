#include <algorithm>

#include "sim/scenarios/rig.h"

namespace tailrace::sim {
namespace {

void truncate_between_writes(Rig& rig, int key_before, int key_after) {
  rig.write([&](int transaction) {
    rig.database.put(transaction, rig.t, key_before);
    rig.database.truncate(transaction, rig.t);
    rig.database.put(transaction, rig.t, key_after);
  });
}

TEST(Truncate, DeletesEachLiveKeyBetweenTheWritesOfItsTransaction) {
  Rig rig(2);
  rig.broker.settle_time_min = seconds(1);
  rig.start_streaming();
  rig.remove(2);
  truncate_between_writes(rig, 3, 1);
  EXPECT_THAT(rig.catch_up(), ElementsAre("d 2", "c 3", "d 1", "d 3", "c 1"));
}

TEST(Truncate, DeletesEachKeyOnceWhereverItCrashes) {
  for (const char* point :
       {"truncate.before-sweep", "topics.read", "truncate.swept", "sink.write", "sink.commit answer"}) {
    Rig rig(300);
    rig.tuning.batch_bytes_max = 1000;
    rig.broker.partition_count = 3;
    const Program& first = rig.start_streaming();
    rig.hazards.at("stream.inside-transaction", [&] { rig.hazards.inject(point, Fault::crash); });
    truncate_between_writes(rig, 301, 1);
    rig.await_exit(first);
    rig.run();
    const std::vector<std::string> events = rig.catch_up();
    EXPECT_EQ(std::ranges::count(events, 'd', [](const std::string& event) { return event.front(); }), 301)
        << point;
    EXPECT_THAT(events, SizeIs(303)) << point;
  }
}

TEST(Truncate, HoldsLaterChangesBackUntilTheTemporaryFolderHasRoom) {
  Rig rig(20);
  rig.tuning.sort_bytes = 200;
  rig.start_streaming();
  rig.temporary_folder_is_full = true;
  truncate_between_writes(rig, 21, 1);
  rig.sleep(seconds(30));
  EXPECT_THAT(rig.new_events(), ElementsAre("c 21"));
  rig.temporary_folder_is_full = false;
  EXPECT_THAT(rig.catch_up(), SizeIs(22));
}

TEST(Truncate, IsAnEventOrNothingIfTheSettingSaysSo) {
  for (const TruncateMode mode : {TruncateMode::event, TruncateMode::skip}) {
    Rig rig(2);
    rig.settings.tables.truncate = mode;
    rig.broker.has_topics = false;
    rig.start_streaming();
    rig.truncate();
    rig.settle();
    EXPECT_EQ(rig.new_events(),
              mode == TruncateMode::event ? std::vector<std::string>{"t 0"} : std::vector<std::string>());
  }
}

TEST(Truncate, IsAnEventForATableWithNoKey) {
  Rig rig(0);
  const TableName keyless = captured("k");
  rig.create(keyless, 2);
  rig.start_streaming();
  rig.write([&](int transaction) { rig.database.truncate(transaction, keyless); });
  EXPECT_THAT(rig.catch_up(), ElementsAre("t 0"));
}

TEST(Truncate, DeletesTheKeysOfATableThatIsGoneByThen) {
  Rig rig(2);
  rig.stop(rig.start_streaming());
  rig.truncate();
  rig.database.drop(rig.t);
  rig.run();
  EXPECT_THAT(rig.catch_up(), UnorderedElementsAre("d 1", "d 2"));
}

}  // namespace
}  // namespace tailrace::sim
