#include <algorithm>

#include "sim/scenarios/rig.h"
#include "state/state_codec.h"

// Reads and repairs that are paused, cancelled, or ruled out by `snapshot: never`.
namespace tailrace::sim {
namespace {

using Asked = Request::Kind;

const TableState& record_of(Rig& rig, const TableName& table) {
  return rig.broker.state()->tables().at(table);
}

void ask_and_wait(Rig& rig, Asked kind, const TableName& table) {
  EXPECT_STREQ(rig.await_exit(rig.request({kind, random_id(), {table}}, true)).what(), "");
}

void skip_reads_of(Rig& rig, const TableName& table) {
  rig.settings.tables.rules.push_back({.match = {table.dotted()}});
  rig.settings.tables.rules.back().skips_first_read = true;
}

std::size_t count_events(Rig& rig, char op, const TableName& table) {
  return std::ranges::count_if(rig.checker.events(),
                               [&](const Event& event) { return event.op == op && event.table == table; });
}

// Starts a snapshot with small chunks, and sends the request in the middle of its first table.
Program& ask_during_snapshot(Rig& rig, Asked kind, const TableName& table) {
  rig.settings.snapshot.workers = 1;
  rig.tuning.batch_bytes_max = 2000;
  rig.hazards.at(
      "snapshot.chunk-read",
      [&rig, kind, table] {
        rig.broker.requests.push_back(encode_request({kind, random_id(), {table}}));
        rig.sleep(seconds(3));
      },
      4);
  Program& program = rig.run();
  rig.sleep(seconds(30));
  return program;
}

TEST(SnapshotNever, StreamsATableWithNoReadAtTheFirstStartOrLater) {
  Rig rig(3);
  const TableName later = captured("t2");
  const TableName keyless = captured("k");
  for (const TableName& table : {rig.t, later, keyless}) skip_reads_of(rig, table);
  rig.run();
  rig.settle();
  ASSERT_TRUE(rig.database.copy(rig.t, later));
  rig.create(keyless, 0);
  rig.settle();
  rig.put(2);
  rig.settle();
  EXPECT_THAT(rig.new_events(), ElementsAre("u 2"));
  EXPECT_EQ(rig.hazards.visits("reader.select"), 0);
  for (const TableName& table : {rig.t, later, keyless}) {
    EXPECT_FALSE(record_of(rig, table).was_read);
    EXPECT_EQ(record_of(rig, table).behind, "");
  }
}

TEST(SnapshotNever, OnlyFallsBehindWhereAnotherTableWouldBeRepaired) {
  const std::vector<std::function<bool(Rig&)>> causes{
      [](Rig& rig) { return rig.database.add_column_with_default(rig.t); },
      [](Rig& rig) { return rig.database.swap(rig.t, {{1, false}}); },
      [](Rig& rig) { return rig.database.exchange_partition(rig.t, {{1, false}}); }};
  for (const auto& cause : causes) {
    Rig rig(3);
    skip_reads_of(rig, rig.t);
    Program& first = rig.run();
    rig.settle();
    rig.put(1);
    rig.settle();
    ASSERT_TRUE(cause(rig));
    rig.settle();
    EXPECT_THAT(rig.new_events(), ElementsAre("u 1"));
    EXPECT_NE(record_of(rig, rig.t).behind, "");

    rig.stop(first);
    rig.settings.tables.rules.pop_back();
    rig.start_streaming();
    EXPECT_EQ(record_of(rig, rig.t).behind, "");
  }
}

TEST(SnapshotNever, DoesNotTakeItsOwnFirstChangesForAnInheritedTopic) {
  for (const DropMode on_drop : {DropMode::keep, DropMode::delete_keys}) {
    Rig rig(0, like_mysql);
    const TableName busy = captured("t2");
    rig.settings.tables.on_drop = on_drop;
    skip_reads_of(rig, busy);
    rig.start_streaming();
    rig.create(busy, 2);  // The log shows these rows before the catalog shows the table.
    rig.settle();
    EXPECT_EQ(rig.hazards.visits("reader.select"), 0);
    EXPECT_EQ(record_of(rig, busy).unread, Unread::by_rule);
    EXPECT_EQ(record_of(rig, busy).behind, "");
  }
}

TEST(SnapshotNever, IsBehindAfterAGapInItsTopic) {
  for (const bool resyncs : {false, true}) {
    Rig rig(2);
    skip_reads_of(rig, rig.t);
    EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
    rig.put(1);
    EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
    if (!resyncs) {
      rig.create(captured("t2"), 0);
      rig.settings.tables.exclude = {rig.t.dotted()};
      EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
      rig.settings.tables.exclude.clear();
    }
    EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true, .resync = resyncs})).what(), "");
    EXPECT_THAT(rig.new_events(), ElementsAre("u 1"));
    EXPECT_NE(record_of(rig, rig.t).behind, "");
  }
}

TEST(SnapshotNever, IsReadOnceWhenTheKeyIsRemoved) {
  for (const char* name : {"t2", "k"}) {
    Rig rig(0);
    rig.create(captured(name), 3);
    skip_reads_of(rig, captured(name));
    EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
    rig.settings.tables.rules.pop_back();
    rig.run_until_caught_up();
    rig.run_until_caught_up();
    EXPECT_EQ(count_events(rig, 'r', captured(name)), 3);
  }
}

TEST(SnapshotNever, EndsAFirstReadThatIsUnderWay) {
  Rig rig(100);
  rig.stop(ask_during_snapshot(rig, Asked::pause, rig.t));
  const std::size_t reads = count_events(rig, 'r', rig.t);
  skip_reads_of(rig, rig.t);
  rig.run();
  rig.settle();
  EXPECT_EQ(count_events(rig, 'r', rig.t), reads);
  EXPECT_FALSE(record_of(rig, rig.t).is_paused);
  EXPECT_EQ(record_of(rig, rig.t).behind, "");
}

TEST(Pause, HoldsOneTableOfASnapshotThroughACrashWhileAllStream) {
  for (const char* name : {"k", "t"}) {
    Rig rig(100);
    const TableName paused = captured(name);
    const TableName other = captured("t2");
    if (paused != rig.t) rig.create(paused, 100);
    rig.create(other, 10);
    Program& first = ask_during_snapshot(rig, Asked::pause, paused);
    const std::size_t reads = count_events(rig, 'r', paused);
    EXPECT_GT(reads, 0);
    EXPECT_LT(reads, 100);
    EXPECT_EQ(count_events(rig, 'r', other), 10);

    rig.hazards.crash(first.process, "a test");
    rig.write([&](int transaction) { rig.database.put(transaction, paused, 101); });
    EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
    EXPECT_EQ(count_events(rig, 'r', paused), reads);
    EXPECT_EQ(count_events(rig, 'c', paused), 1);

    rig.await_exit(rig.request({Asked::resume, random_id(), {paused}}, false));
    rig.run_until_caught_up();
    // A table with a key goes on where it was.
    EXPECT_EQ(count_events(rig, 'r', paused), paused == rig.t ? 101 : reads + 101);
  }
}

TEST(Pause, ThatIsAskedForWhileThePipelineIsDownComesBeforeTheNextRow) {
  Rig rig(100);
  rig.settings.snapshot.workers = 1;
  rig.tuning.batch_bytes_max = 2000;
  rig.hazards.at("snapshot.chunk-read", [&] { rig.sleep(seconds(1)); }, 4);
  rig.hazards.inject("snapshot.chunk-read", Fault::crash, 5);
  rig.await_exit(rig.run());
  const std::size_t reads = count_events(rig, 'r', rig.t);
  ASSERT_GT(reads, 0);
  rig.await_exit(rig.request({Asked::pause, random_id(), {rig.t}}, false));
  EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true})).what(), "");
  EXPECT_EQ(count_events(rig, 'r', rig.t), reads);
}

TEST(Pause, KeepsASnapshotOnlyRunFromPassingForDone) {
  Rig rig(100);
  rig.settings.snapshot.mode = SnapshotMode::only;
  EXPECT_THAT(rig.await_exit(ask_during_snapshot(rig, Asked::pause, rig.t)).what(), HasSubstr("is paused"));
  rig.await_exit(rig.request({Asked::resume, random_id(), {rig.t}}, false));
  EXPECT_STREQ(rig.await_exit(rig.run()).what(), "");
  EXPECT_EQ(count_events(rig, 'r', rig.t), 100);
}

TEST(Pause, EndsWhenTheTableIsRekeyed) {
  Rig rig(100);
  rig.stop(ask_during_snapshot(rig, Asked::pause, rig.t));
  EXPECT_STREQ(rig.await_exit(rig.run({.until_caught_up = true, .rekeyed = {rig.t}})).what(), "");
  EXPECT_FALSE(record_of(rig, rig.t).may_rekey);
}

TEST(Pause, OfAnIdleTableHoldsNoLaterRepair) {
  Rig rig(2);
  rig.start_streaming();
  ask_and_wait(rig, Asked::pause, rig.t);
  ASSERT_TRUE(rig.database.add_column_with_default(rig.t));
  EXPECT_THAT(rig.catch_up(), SizeIs(2));
}

TEST(Cancel, LeavesAFirstReadBehindUntilABackfill) {
  for (const char* name : {"k", "t"}) {
    Rig rig(100);
    const TableName table = captured(name);
    if (table != rig.t) rig.create(table, 100);
    ask_during_snapshot(rig, Asked::cancel_all, table);
    rig.settle();
    EXPECT_LT(count_events(rig, 'r', table), 100);
    EXPECT_EQ(record_of(rig, table).behind, "its first read was cancelled");
    ask_and_wait(rig, Asked::backfill, table);
    EXPECT_EQ(record_of(rig, table).behind, "");
    rig.catch_up();
  }
}

TEST(Cancel, EndsAScrubOnlyWithAllAndDoesNotCountItAsDone) {
  Rig rig(200);
  rig.stop(rig.start_streaming());
  rig.settings.backfill.rows_per_second = 8;
  rig.settings.tables.rules.push_back({.match = {"s.t*"}, .exclude_columns = {"note"}});
  Program& second = rig.run();
  ASSERT_TRUE(rig.wait_until([&] { return count_events(rig, 'r', rig.t) > 200; }));
  ask_and_wait(rig, Asked::cancel, rig.t);
  EXPECT_THAT(record_of(rig, rig.t).jobs, SizeIs(1));
  ask_and_wait(rig, Asked::cancel_all, rig.t);
  rig.stop(second);

  rig.run();
  rig.settle();
  EXPECT_LT(count_events(rig, 'r', rig.t), 400);
  EXPECT_THAT(record_of(rig, rig.t).behind, HasSubstr("hidden"));
  EXPECT_THAT(rig.broker.state()->hidden().at(rig.t).scrubbed, Not(Contains(HasSubstr("note"))));
  ask_and_wait(rig, Asked::repair, rig.t);
  rig.catch_up();
  EXPECT_EQ(record_of(rig, rig.t).behind, "");
}

TEST(SkippedTruncate, KeepsItsKeysThroughAMigrationsRepair) {
  for (const WorldOptions& options : {WorldOptions(), like_mysql}) {
    Rig rig(2, options);
    rig.settings.tables.truncate = TruncateMode::skip;
    Program& first = rig.start_streaming();
    ASSERT_TRUE(rig.database.swap(rig.t, {{2, false}}));
    EXPECT_THAT(rig.catch_up(), Contains("d 2"));  // Until a TRUNCATE, extra keys go.
    rig.truncate();
    rig.put(3);
    rig.settle();
    rig.stop(first);
    ASSERT_TRUE(rig.database.convert_values(rig.t));
    rig.run();
    rig.settle();
    EXPECT_THAT(rig.new_events(), ElementsAre("c 3", "r 3"));
    EXPECT_THAT(record_of(rig, rig.t).behind, HasSubstr("tables.truncate"));
    ask_and_wait(rig, Asked::repair, rig.t);
    EXPECT_THAT(rig.catch_up(), ElementsAre("d 1"));
    EXPECT_FALSE(record_of(rig, rig.t).keeps_truncated);
  }
}

}  // namespace
}  // namespace tailrace::sim
