#include "sim/scenarios/records.h"
#include "sim/world/row_choice.h"

namespace tailrace::sim {
namespace {

// `t` logs whole old rows, and the rule sends the rows whose version is odd.
class FilterRig : public Rig {
 public:
  explicit FilterRig(const WorldOptions& options = {}) : Rig(0, options) {
    database.set_full_identity(t, true);
    RowChoice{odd}.put_into(settings);
  }

  // Gives the row a version that matches or not, and `key` in place of `old_key` if there is one.
  void set(std::int64_t key, bool matches, std::int64_t old_key = 0) {
    if ((database.last_stamp() % 2 == 0) != matches) {
      const int spent = database.begin();
      database.put(spent, t, 1'000'000);
      database.roll_back(spent);
    }
    write([&](int transaction) {
      EXPECT_TRUE(old_key == 0 ? database.put(transaction, t, key)
                               : database.change_key(transaction, t, old_key, key));
    });
  }

  void touch_all(int last_key) {
    write([&](int transaction) {
      for (int key = 1; key <= last_key; ++key) database.touch(transaction, t, key);
    });
  }

  bool is_left_out() { return !broker.state()->tables().at(t).is_captured(); }

  static constexpr const char* odd = "13579";
  static constexpr const char* even = "02468";
};

TEST(Filter, ARowThatComesToMatchIsCreatedAndOneThatStopsIsDeleted) {
  for (const WorldOptions& options : {WorldOptions(), like_mysql}) {
    FilterRig rig(options);
    rig.set(1, true);
    rig.set(2, false);
    rig.start_streaming();
    for (const bool matches : {true, false, false, true}) rig.set(1, matches);
    rig.set(2, false);
    rig.remove(2);
    rig.set(3, false);
    rig.set(4, true, 3);
    rig.set(5, false, 4);
    rig.truncate();
    rig.catch_up();
    EXPECT_EQ(histories_of(rig, rig.t),
              (Histories{{1, "r u d tombstone c d tombstone"}, {4, "c d tombstone"}}));
  }
}

TEST(Filter, AnotherConditionBringsTheTopicIntoLineAlsoBehindABacklog) {
  FilterRig rig;
  for (const int key : {1, 2, 3, 4}) rig.set(key, key <= 2);
  rig.stop(rig.start_streaming());
  rig.remove(1);
  rig.set(3, false);
  RowChoice{FilterRig::even}.put_into(rig.settings);
  rig.run();
  EXPECT_THAT(rig.catch_up(), UnorderedElementsAre("u 3", "d 1", "d 2", "r 4"));
}

TEST(Filter, ARowThatStopsMatchingAfterABackfillHasReadItIsNotSentAgain) {
  FilterRig rig;
  for (const int key : {1, 2}) rig.set(key, true);
  rig.start_streaming();
  rig.meanwhile("reader.close answer", [&] { rig.set(1, false); });
  rig.ask_for(Request::Kind::backfill);
  EXPECT_THAT(rig.catch_up(), ElementsAre("d 1", "r 2"));
}

TEST(Filter, AWeakIdentityInTheBacklogSendsWhatIsCertainAndRepairsTheRest) {
  FilterRig rig;
  for (const int key : {1, 2, 3, 4}) rig.set(key, key <= 2);
  rig.stop(rig.start_streaming());
  ASSERT_TRUE(rig.database.set_full_identity(rig.t, false));
  rig.set(1, false);
  rig.remove(2);
  rig.remove(3);
  rig.set(5, true, 4);
  ASSERT_TRUE(rig.database.set_full_identity(rig.t, true));
  rig.run();
  EXPECT_THAT(rig.catch_up(), UnorderedElementsAre("c 5", "d 1", "d 2"));
}

TEST(Filter, AnIdentityThatIsWeakenedLeavesOnlyItsTableOutUntilItIsBack) {
  FilterRig rig;
  rig.set(1, true);
  rig.database.gives_full_identity = true;
  rig.create(captured("other"), 0);
  Program& first = rig.start_streaming();
  ASSERT_TRUE(rig.database.set_full_identity(rig.t, false));
  ASSERT_TRUE(rig.wait_until([&] { return rig.is_left_out(); }));
  rig.stop(first);
  rig.remove(1);
  rig.write([&](int transaction) { rig.database.put(transaction, captured("other"), 7); });
  rig.run();
  rig.settle();
  EXPECT_THAT(rig.new_events(), ElementsAre("c 7"));
  ASSERT_TRUE(rig.database.set_full_identity(rig.t, true));
  EXPECT_THAT(rig.catch_up(), ElementsAre("d 1"));
}

TEST(Filter, ANewRuleIsRefusedWhileTheIdentityLacksItsColumns) {
  for (const RowChoice& choice : {RowChoice{FilterRig::odd}, RowChoice{.skips_unchanged = true}}) {
    Rig rig(2);
    rig.stop(rig.start_streaming());
    choice.put_into(rig.settings);
    EXPECT_EQ(rig.await_exit(rig.run()).fix(), "ALTER TABLE s.t REPLICA IDENTITY FULL;");
  }
}

TEST(Filter, SkippedUpdatesMakeNoJobLoseARow) {
  constexpr int rows = 20;
  FilterRig rig;
  RowChoice{.skips_unchanged = true}.put_into(rig.settings);
  rig.database.offers_storage_order = true;
  rig.tuning.chunk_rows_max = 1;
  for (int key = 1; key <= rows; ++key) rig.put(key);
  rig.start_streaming();

  rig.meanwhile("reader.close answer", [&] { rig.touch_all(rows); }, 3);
  rig.ask_for(Request::Kind::backfill);
  EXPECT_EQ(rig.catch_up(), reads_through(rows));

  rig.meanwhile("reader.close answer", [&] { rig.touch_all(rows); }, 3);
  rig.ask_for(Request::Kind::repair);
  EXPECT_THAT(rig.catch_up(), IsEmpty());
}

}  // namespace
}  // namespace tailrace::sim
