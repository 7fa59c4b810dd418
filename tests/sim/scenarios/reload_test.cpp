#include "sim/scenarios/records.h"

namespace tailrace::sim {
namespace {

const Rule rule_for_note{.match = {"s.t*"}, .exclude_columns = {"note"}};

// Reloads the present settings, and waits for the outcome. Returns why they were refused, if they were.
std::string outcome_of_reload(Rig& rig, Program& program) {
  const MetricsSnapshot before = program.monitor.read();
  rig.note_edit();
  rig.reload(program);
  EXPECT_TRUE(rig.wait_until([&] {
    const MetricsSnapshot now = program.monitor.read();
    return now.reloads + now.reloads_refused > before.reloads + before.reloads_refused || program.ended;
  }));
  return program.monitor.refused_reload().value_or(RefusedReload()).reason;
}

void tell_to_reload(Rig& rig, Program& program) {
  rig.note_edit();
  rig.reload(program);
}

std::uint64_t reloads_of(Program& program) {
  return program.monitor.read().reloads;
}

TEST(Reload, AddsATableAndKeepsTheInstance) {
  Rig rig(1);
  rig.create(captured("t2"), 2);
  rig.settings.tables.exclude = {"s.t2"};
  Program& program = rig.start_streaming();
  const std::string instance = rig.broker.state()->checkpoint.instance;
  rig.settings.tables.exclude.clear();
  rig.put(2);
  EXPECT_EQ(outcome_of_reload(rig, program), "");
  EXPECT_THAT(rig.catch_up(), UnorderedElementsAre("c 2", "r 1", "r 2"));
  EXPECT_EQ(rig.broker.state()->checkpoint.instance, instance);
  EXPECT_EQ(rig.broker.state()->checkpoint.settings_digest, rig.settings.digest);
}

TEST(Reload, OfUnchangedSettingsDisturbsNothing) {
  Rig rig(1);
  rig.reload(rig.start_streaming());
  rig.catch_up();
  EXPECT_EQ(rig.hazards.visits("sink.open"), 1);
  EXPECT_EQ(rig.hazards.visits("source.discover"), 1);
}

TEST(Reload, IsRefusedBeforeAnythingStopsAndTheRefusalIsStoredUntilTheNext) {
  Rig rig(1);
  Program& program = rig.start_streaming();
  const Settings good = rig.settings;
  rig.settings.source.slot = "other";
  EXPECT_THAT(outcome_of_reload(rig, program), HasSubstr("source.slot cannot change"));
  rig.settings = good;
  rig.settings.tables.rules.push_back({.match = {"s.t"}, .exclude_columns = {"nte"}});
  EXPECT_THAT(outcome_of_reload(rig, program), HasSubstr("nte"));
  rig.settings = good;
  rig.settings.tables.rules.push_back({.match = {"s.t"}, .key = std::vector<std::string>{"version"}});
  EXPECT_THAT(outcome_of_reload(rig, program), HasSubstr("key"));
  rig.settings = good;
  rig.put(2);
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 2"));
  EXPECT_EQ(rig.hazards.visits("sink.open"), 1);
  EXPECT_TRUE(rig.broker.state()->checkpoint.refused_reload);

  rig.reload(program);
  EXPECT_TRUE(rig.wait_until([&] { return !rig.broker.state()->checkpoint.refused_reload; }));
}

TEST(Reload, GoesBackIfTheNewStartFails) {
  Rig rig(1);
  Program& program = rig.start_streaming();
  const std::string old_digest = rig.settings.digest;
  rig.hazards.at("attach.unsaved", [] { throw Failure("a surprise"); });
  rig.put(2);
  EXPECT_THAT(outcome_of_reload(rig, program), HasSubstr("a surprise"));
  rig.put(3);
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 2", "c 3"));
  EXPECT_EQ(rig.broker.state()->checkpoint.settings_digest, old_digest);
}

TEST(Reload, GoesBackIfTheNewSettingsMeetOnlyOutages) {
  Rig rig(1);
  Program& program = rig.start_streaming();
  for (int visit = 1; visit < 30; ++visit) {
    rig.hazards.at(
        "attach.unsaved",
        [&] {
          if (program.service->settings()->snapshot.workers == 7) throw Outage("no way");
        },
        visit);
  }
  rig.settings.snapshot.workers = 7;
  EXPECT_THAT(outcome_of_reload(rig, program), HasSubstr("no way"));
  rig.put(2);
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 2"));
}

TEST(Reload, StopsRatherThanGoBackToSettingsThatHideLess) {
  Rig rig(1);
  Program& program = rig.start_streaming();
  rig.hazards.at("attach.unsaved", [&] {
    rig.put(2);
    throw Failure("a surprise");
  });
  rig.settings.tables.rules.push_back(rule_for_note);
  tell_to_reload(rig, program);
  EXPECT_STREQ(rig.await_exit(program).what(), "a surprise");
  EXPECT_THAT(rig.new_events(), IsEmpty());
}

TEST(Reload, InASnapshotReadsNoRowTwice) {
  Rig rig(60);
  rig.tuning.batch_bytes = rig.tuning.batch_bytes_max = 400;
  rig.tuning.queue_bytes_max = 800;
  rig.tuning.commit_interval = {};
  Program& program = rig.run();
  rig.hazards.at(
      "commit.after",
      [&] {
        tell_to_reload(rig, program);
        rig.sleep(seconds(2));
      },
      10);
  EXPECT_THAT(rig.catch_up(), testing::UnorderedElementsAreArray(reads_through(60)));
  EXPECT_EQ(rig.hazards.visits("snapshot.opened"), 2);
}

TEST(Reload, WaitsForTheSnapshotOfATableWithNoKey) {
  Rig rig(0);
  rig.create(captured("k"), 60);
  rig.tuning.batch_bytes = rig.tuning.batch_bytes_max = 400;
  rig.tuning.queue_bytes_max = 800;
  rig.tuning.commit_interval = {};
  Program& program = rig.run();
  rig.hazards.at(
      "sink.write answer",
      [&] {
        tell_to_reload(rig, program);
        rig.sleep(seconds(2));
      },
      10);
  EXPECT_THAT(rig.catch_up(), SizeIs(60));
  EXPECT_EQ(rig.hazards.visits("snapshot.opened"), 1);
  EXPECT_EQ(reloads_of(program), 1);
}

TEST(Reload, InASplitTransactionRepeatsNoChange) {
  Rig rig(0);
  rig.tuning.batch_bytes = rig.tuning.batch_bytes_max = 400;
  rig.tuning.queue_bytes_max = 800;
  rig.broker.uncommitted_max = Milliseconds(0);
  rig.database.time_per_change = Milliseconds(100);
  Program& program = rig.start_streaming();
  rig.write([&](int transaction) {
    for (int key = 1; key <= 60; ++key) rig.database.put(transaction, rig.t, key);
  });
  ASSERT_TRUE(rig.wait_until([&] { return rig.broker.state()->checkpoint.split.has_value(); }));
  EXPECT_EQ(outcome_of_reload(rig, program), "");
  EXPECT_TRUE(rig.broker.state()->checkpoint.split);
  EXPECT_THAT(rig.catch_up(), SizeIs(60));
}

TEST(Reload, InAnOutageWaitsForItsEnd) {
  Rig rig(1);
  Program& program = rig.start_streaming();
  rig.database.hosts[0].health = Database::Host::Health::down;
  ASSERT_TRUE(rig.wait_until([&] { return program.monitor.read().outage.has_value(); }));
  tell_to_reload(rig, program);
  rig.sleep(seconds(200));
  rig.database.hosts[0].health = Database::Host::Health::up;
  rig.put(2);
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 2"));
  EXPECT_EQ(reloads_of(program), 1);
  EXPECT_FALSE(program.monitor.refused_reload());
}

TEST(Reload, ShowsAStandbyNoVacancyHoweverSlowTheStart) {
  Rig rig(1);
  Program& active = rig.start_streaming({.standby = true});
  Program& standby = rig.run({.standby = true});
  rig.sleep(seconds(5));
  rig.meanwhile("sink.open", [&] { rig.sleep(seconds(30)); });
  EXPECT_EQ(outcome_of_reload(rig, active), "");
  EXPECT_EQ(outcome_of_reload(rig, standby), "");
  rig.sleep(seconds(30));
  EXPECT_EQ(rig.broker.last_opener, &active.process);
  EXPECT_EQ(rig.hazards.visits("sink.open"), 2);

  rig.stop(active);
  rig.catch_up();
  EXPECT_EQ(rig.broker.state()->checkpoint.settings_digest, rig.settings.digest);
}

TEST(Reload, DoesNotTakeThePipelineBackFromASuccessor) {
  Rig rig(1);
  Program& first = rig.start_streaming();
  // The trial reads the state first, and the new attempt next. The successor comes just before that.
  rig.hazards.at("sink.read-state", [&] { rig.sleep(seconds(5)); }, 2);
  tell_to_reload(rig, first);
  rig.sleep(seconds(2));
  ASSERT_EQ(rig.hazards.visits("sink.open"), 1);
  rig.run();
  EXPECT_EQ(rig.await_exit(first).kind(), ErrorKind::replaced);
  EXPECT_EQ(rig.hazards.visits("sink.open"), 2);
}

TEST(Restart, ShowsNoErrorThatMayNameARow) {
  Rig rig(1);
  Program& program = rig.start_streaming({.restarts = true});
  rig.hazards.at("commit.records-written", [] { throw Failure("the row with the key 2 is too large"); });
  rig.put(2);
  ASSERT_TRUE(rig.wait_until([&] { return program.monitor.read().failure.has_value(); }));
  EXPECT_THAT(program.monitor.read().failure.value_or(Incident()).text, Not(HasSubstr("key 2")));
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 2"));
}

TEST(Restart, FollowsAnErrorAndWaitsWhileAnotherInstanceIsLive) {
  Rig rig(1);
  rig.hazards.at("attach.unsaved", [] { throw Failure("a surprise"); });
  Program& program = rig.run({.restarts = true});
  ASSERT_TRUE(rig.wait_until([&] { return program.monitor.read().failure.has_value(); }));
  Program& other = rig.start_streaming();
  rig.sleep(seconds(120));
  EXPECT_EQ(rig.broker.last_opener, &other.process);

  rig.stop(other);
  rig.put(2);
  EXPECT_THAT(rig.catch_up(), ElementsAre("c 2"));
  EXPECT_FALSE(program.monitor.read().failure);
}

}  // namespace
}  // namespace tailrace::sim
