#include "sim/scenarios/rig.h"

namespace tailrace::sim {
namespace {

tailrace::Verification last_verification(Rig& rig) {
  const State* const state = rig.broker.state();
  if (state == nullptr || !state->tables().contains(rig.t)) return {};
  return state->tables().at(rig.t).verification.value_or(tailrace::Verification());
}

tailrace::Verification next_verification(Rig& rig) {
  const std::int64_t last_ms = last_verification(rig).at_ms;
  EXPECT_TRUE(rig.wait_until([&] { return last_verification(rig).at_ms != last_ms; }));
  return last_verification(rig);
}

TEST(VerifySchedule, IsNeitherSkippedNorRepeatedByRestarts) {
  Rig rig(3);
  rig.settings.verify.every_s = 100;
  Program* program = &rig.run();
  const tailrace::Verification first = next_verification(rig);
  EXPECT_EQ(first.rows, 3);
  for (int restart = 0; restart < 3; ++restart) {
    rig.hazards.crash(program->process, "a test");
    program = &rig.run();
    rig.sleep(seconds(30));
    EXPECT_EQ(last_verification(rig).at_ms, first.at_ms);
  }
  const std::int64_t gap_ms = next_verification(rig).at_ms - first.at_ms;
  EXPECT_GE(gap_ms, 100'000);
  EXPECT_LT(gap_ms, 105'000);
}

TEST(VerifySchedule, NamesWhatDiffersAndRepairsItOnlyIfTheFileSaysSo) {
  for (const bool repairs : {false, true}) {
    Rig rig(5);
    rig.settings.verify = {60, repairs};
    rig.start_streaming();
    rig.database.edit_silently(rig.t, {{6, true}, {1, false}, {2, true}});
    const tailrace::Verification found = next_verification(rig);
    EXPECT_THAT((std::array{found.missing, found.extra, found.different}), ElementsAre(1, 1, 1));
    EXPECT_THAT(found.columns, Contains("version"));
    EXPECT_THAT(found.columns, Not(Contains("id")));
    rig.settle();
    EXPECT_THAT(rig.new_events(), SizeIs(repairs ? 3 : 0));
    EXPECT_EQ(last_verification(rig).differs(), !repairs);
  }
}

TEST(VerifySchedule, TakesNeitherAWriteNorAMigrationForADifference) {
  const std::vector<std::function<void(Rig&)>> changes{
      [](Rig& rig) {
        rig.database.delay_log(seconds(20));
        rig.put(1);
        rig.remove(2);
      },
      [](Rig& rig) { EXPECT_TRUE(rig.database.exchange_partition(rig.t, {{1, false}})); }};
  for (const auto& change : changes) {
    Rig rig(3);
    rig.settings.verify.every_s = 60;
    rig.start_streaming();
    rig.hazards.at("reader.expect-open", [&] { change(rig); });
    const tailrace::Verification found = next_verification(rig);
    EXPECT_EQ(found.missing + found.extra + found.different, 0);
    EXPECT_EQ(found.rows, 2);
  }
}

TEST(VerifySchedule, DelaysNoJobOfTheTableThatItCompares) {
  Rig rig(200);
  rig.settings.verify.every_s = 60;
  rig.start_streaming();
  bool is_comparing = false;
  rig.hazards.at("reader.close answer", [&] {
    is_comparing = true;
    rig.sleep(seconds(100));
  });
  ASSERT_TRUE(rig.wait_until([&] { return is_comparing; }));
  const Clock::time_point asked_at = Clock::now();
  EXPECT_STREQ(rig.await_exit(rig.ask_for(Request::Kind::backfill)).what(), "");
  EXPECT_LT(Clock::now() - asked_at, seconds(5));
}

TEST(VerifySchedule, StoresAFailureAndTriesAgain) {
  Rig rig(50);
  rig.settings.verify.every_s = 60;
  rig.tuning.sort_bytes = 200;
  rig.temporary_folder_is_full = true;
  rig.start_streaming();
  EXPECT_THAT(last_verification(rig).error, HasSubstr("temporary file"));
  rig.temporary_folder_is_full = false;
  EXPECT_EQ(next_verification(rig).error, "");
}

TEST(Verifier, WaitsForAnIdlePipelineOnceAndNotForEachTable) {
  Rig rig(1);
  for (int table = 0; table < 20; ++table) rig.create(captured(fmt::format("t{}", table)), 1);
  rig.start_streaming();
  // Each table's scan is followed by a write that the pipeline takes a while to pass.
  for (int visit = 1; visit <= 40; ++visit) {
    rig.hazards.at(
        "reader.close answer",
        [&] {
          rig.database.delay_log(seconds(2));
          rig.write([&](int transaction) { rig.database.put(transaction, rig.t, 1); });
        },
        visit);
  }
  const Clock::time_point begun = Clock::now();
  std::size_t verdicts = 0;
  rig.await_exit(rig.verify(false, [&](const Verification& found) { verdicts = found.verdicts.size(); }));
  EXPECT_EQ(verdicts, 21);
  EXPECT_LT(Clock::now() - begun, seconds(12));
}

}  // namespace
}  // namespace tailrace::sim
