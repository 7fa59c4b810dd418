#include <numeric>
#include <random>
#include "fake_server.h"

namespace tailrace::mysql {
namespace {

TEST(BinlogReader, ResumesAfterTheLastTransactionAndAcrossFiles) {
  FakeServer server;
  server.transaction({1, 2});
  const ReadResult first = read_log(server);
  EXPECT_THAT(first.ids, ElementsAre(1, 2));
  server.rotate("b.000002");
  server.transaction({3});
  const ReadResult second = read_log(server, {.from = first.position});
  EXPECT_THAT(second.ids, ElementsAre(3));
  EXPECT_EQ(second.position, server.position());
}

TEST(BinlogReader, AnUnfinishedTransactionGivesNothingAndLeavesThePosition) {
  FakeServer server;
  server.transaction({1});
  const LogPosition before = server.position();
  server.begin();
  server.insert({2});
  const ReadResult result = read_log(server);
  EXPECT_THAT(result.ids, ElementsAre(1));
  EXPECT_EQ(result.position, before);
}

TEST(BinlogReader, FinishesExactlyAtTheEndThatWasAskedFor) {
  FakeServer server;
  server.transaction({1});
  const LogPosition until = server.position();
  server.transaction({2});
  const LogPosition no_gtids{.gtids = GtidSet()};
  for (const ReadResult& result :
       {read_log(server, {.until = until}),
        read_log(server, {.from = no_gtids, .until = LogPosition::parse_start(first_uuid + ":1")})}) {
    EXPECT_TRUE(result.finished);
    EXPECT_THAT(result.ids, ElementsAre(1));
  }
}

TEST(BinlogReader, AGapInGtidsStaysInThePosition) {
  FakeServer server;
  for (const int number : {1, 100}) {
    server.gtid(number);
    server.query("FLUSH TABLES");
  }
  EXPECT_EQ(read_log(server, {.from = LogPosition{.gtids = GtidSet()}}).position.gtids->text(),
            first_uuid + ":1:100");
}

TEST(BinlogReader, OrdinalsAndIdsDoNotDependOnTheSelection) {
  FakeServer server;
  server.begin();
  server.insert({1, 2}, 'u');
  server.insert({3, 4});
  server.commit();
  const ReadResult all = read_log(server);
  const ReadResult some = read_log(server, {.exclude = {"d.u"}});
  EXPECT_THAT(some.ids, ElementsAre(3, 4));
  EXPECT_THAT(some.ordinals, ElementsAre(all.ordinals.at(2), all.ordinals.at(3)));
  EXPECT_TRUE(std::ranges::is_sorted(all.ordinals));
  EXPECT_EQ(read_log(server, {.exclude = {"d.*"}}).transactions, all.transactions);
}

TEST(BinlogReader, OffsetsPast4GiBAreKeptWholeAndResumedFrom) {
  FakeServer server;
  for (int id = 1; id <= 3; ++id) {
    server.begin();
    server.end.offset += 3'000'000'000;
    server.insert({id});
    server.commit();
  }
  const LogPosition far = server.position();
  EXPECT_EQ(read_log(server).position, far);
  server.transaction({4});
  EXPECT_THAT(read_log(server, {.from = far, .held_bytes_max = 0}).ids, ElementsAre(4));
}

TEST(BinlogReader, NeverReachesAnOffsetThatCouldNotBeStored) {
  FakeServer server;
  server.add(EventType::rotate, little_endian(FilePlace::offset_max - 10, 8) + "b.000002");
  server.transaction({1});
  EXPECT_THAT(read_failure(server), HasSubstr("past the end of any file"));
}

TEST(BinlogReader, RandomSavepointsAndRollbacksLeaveWhatTheServerKept) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    FakeServer server;
    std::vector<std::int64_t> kept;
    std::vector<std::size_t> savepoints;
    server.begin();
    for (int id = 0; id < 40; ++id) {
      const auto choice = random() % 5;
      if (choice == 0) {
        server.query("SAVEPOINT `s" + std::to_string(savepoints.size()) + '`');
        savepoints.push_back(kept.size());
      } else if (choice == 1 && !savepoints.empty()) {
        savepoints.resize(random() % savepoints.size() + 1);
        server.query("ROLLBACK TO `S" + std::to_string(savepoints.size() - 1) + '`');
        kept.resize(savepoints.back());
      } else {
        server.insert({id});
        kept.push_back(id);
      }
    }
    if (seed % 10 == 0) kept.clear();
    server.query(seed % 10 == 0 ? "ROLLBACK" : "COMMIT");

    const ReadResult held = read_log(server);
    EXPECT_EQ(held.ids, kept);
    EXPECT_EQ(server.rereads, 0U);
    const ReadResult read_twice = read_log(server, {.held_bytes_max = 100});
    EXPECT_EQ(read_twice.ids, kept);
    EXPECT_EQ(read_twice.ordinals, held.ordinals);
    EXPECT_EQ(server.rereads, 1U);
  }
}

// Adds a transaction that is too large for 500 bytes and then a small one, and notes their rows.
void add_large_and_small(FakeServer& server, std::vector<std::int64_t>& ids) {
  for (const int count : {200, 1}) {
    std::vector<int> rows(count);
    std::iota(rows.begin(), rows.end(), static_cast<int>(ids.size()));
    server.transaction(rows);
    ids.insert(ids.end(), rows.begin(), rows.end());
  }
}

TEST(BinlogReader, LargeTransactionsThatAreNearEachOtherShareOneRereading) {
  FakeServer server;
  std::vector<std::int64_t> ids;
  for (int i = 0; i < 3; ++i) add_large_and_small(server, ids);
  const ReadResult read_twice = read_log(server, {.held_bytes_max = 500});
  EXPECT_EQ(read_twice.ids, ids);
  EXPECT_EQ(read_twice.ordinals, read_log(server).ordinals);
  EXPECT_EQ(server.rereads, 1U);
}

TEST(BinlogReader, ALargeTransactionThatIsFarOnOrInAnotherFileIsRereadAnew) {
  FakeServer server;
  std::vector<std::int64_t> ids;
  add_large_and_small(server, ids);
  server.end.offset += 5'000'000;
  add_large_and_small(server, ids);
  server.rotate("b.000002");
  add_large_and_small(server, ids);
  EXPECT_EQ(read_log(server, {.held_bytes_max = 500}).ids, ids);
  EXPECT_EQ(server.rereads, 3U);
}

TEST(BinlogReader, ALargeTransactionThatWasWrittenAfterTheLastRereadingEndedIsRereadAnew) {
  FakeServer server;
  std::vector<std::int64_t> ids;
  add_large_and_small(server, ids);
  server.events_at_first_reread = server.log.size();
  add_large_and_small(server, ids);
  EXPECT_EQ(read_log(server, {.held_bytes_max = 500}).ids, ids);
  EXPECT_EQ(server.rereads, 2U);
}

TEST(BinlogReader, XaRowsArriveAtTheCommitAndNeverAfterARollback) {
  FakeServer server;
  server.prepare({1});
  server.begin("XA ROLLBACK X'61',X'',1");
  server.prepare({2});
  server.transaction({3});
  server.begin("XA COMMIT X'61',X'',1");
  for (const std::size_t held_bytes_max : {0U, 10'000U}) {
    const ReadResult result = read_log(server, {.held_bytes_max = held_bytes_max});
    EXPECT_THAT(result.ids, ElementsAre(3, 2));
    EXPECT_THAT(result.position.prepared, IsEmpty());
  }
}

TEST(BinlogReader, APrepareBeforeThePositionIsFoundWithOrWithoutItsPlace) {
  FakeServer server;
  server.prepare({1});
  server.begin("XA COMMIT X'61',X'',1");
  server.prepare({2});
  server.rotate("b.000002");
  const LogPosition stored = read_log(server).position;
  ASSERT_EQ(stored.prepared.size(), 1U);
  const LogPosition bare = server.position();
  server.begin("XA COMMIT X'61',X'',1");
  EXPECT_THAT(read_log(server, {.from = stored}).ids, ElementsAre(2));
  EXPECT_THAT(read_log(server, {.from = bare}).ids, ElementsAre(2));

  std::erase_if(server.log, [](const auto& event) { return event.place.file == "b.000001"; });
  EXPECT_THAT(read_failure(server, {.from = stored}), HasSubstr("purged"));
}

TEST(BinlogReader, AnEarlierXaTransactionOfTheSameIdIsNotTakenForAnUnloggedOne) {
  FakeServer server;
  server.prepare({1});
  server.rotate("b.000002");
  server.begin("XA COMMIT X'61',X'',1");
  server.begin("XA COMMIT X'61',X'',1");
  EXPECT_THAT(read_failure(server), HasSubstr("not logged"));
}

TEST(BinlogReader, ATransactionThatItsFileCutsOffIsDropped) {
  FakeServer server;
  server.begin();
  server.insert({1});
  server.rotate("b.000002");
  server.add(EventType::format_description, "\1");
  server.transaction({2});
  EXPECT_THAT(read_log(server).ids, ElementsAre(2));
}

TEST(BinlogReader, ATruncateOfATemporaryTableIsNoChange) {
  FakeServer server;
  server.gtid(1);
  server.add(EventType::query, query_body("TRUNCATE t"), 4);
  const ReadResult result = read_log(server);
  EXPECT_THAT(result.ids, IsEmpty());
  EXPECT_EQ(result.position, server.position());
}

TEST(BinlogReader, ATruncateOfACapturedTableIsAChange) {
  FakeServer server;
  server.begin("TRUNCATE TABLE `d`.t");
  server.begin("TRUNCATE u");
  EXPECT_THAT(read_log(server, {.exclude = {"d.u"}}).ids, ElementsAre(-1));
}

TEST(BinlogReader, ATableThatTheAccountMayNotReadIsLeftOut) {
  FakeServer server;
  server.begin();
  server.insert({1}, 'x');
  server.insert({2});
  server.commit();
  EXPECT_THAT(read_log(server).ids, ElementsAre(2));
}

TEST(BinlogReader, AWriteLoggedAsAStatementStopsOnlyIfItsTableIsCaptured) {
  FakeServer server;
  server.begin();
  server.query("UPDATE u SET id = 1");
  server.commit();
  EXPECT_THAT(read_failure(server), HasSubstr("binlog_format"));
  EXPECT_EQ(read_log(server, {.exclude = {"d.u"}}).position, server.position());
}

TEST(BinlogReader, APartialImageNamesItsSetting) {
  FakeServer server;
  server.begin();
  server.add(EventType::table_map, table_map_body('t'));
  server.add(EventType::write_rows, rows_body('t', {1}, '\0'));
  server.commit();
  EXPECT_THAT(read_failure(server), HasSubstr("binlog_row_image"));
}

TEST(BinlogReader, AnUnknownEventStopsUnlessItIsMarkedIgnorable) {
  FakeServer server;
  server.add(static_cast<EventType>(99), "", 0x80);
  EXPECT_EQ(read_log(server).position, server.position());
  server.add(static_cast<EventType>(99), "");
  EXPECT_THAT(read_failure(server), HasSubstr("unknown type 99"));
}

TEST(BinlogReader, AnIncidentIsAGap) {
  FakeServer server;
  server.add(EventType::incident, "");
  EXPECT_THAT(read_failure(server), HasSubstr("gap"));
}

TEST(BinlogReader, GtidsThatTheLogNeverHeldAreAGap) {
  FakeServer server;
  server.add(EventType::previous_gtids, GtidSet::parse(first_uuid + ":1-5")->encoded());
  EXPECT_THAT(read_failure(server, {.from = LogPosition::parse_start(first_uuid + ":1-3")}),
              HasSubstr(":4-5"));
}

TEST(BinlogReader, AnotherFileOfTheSameNameIsAGap) {
  FakeServer server;
  LogPosition from = server.position();
  server.add(EventType::format_description, "\1");
  EXPECT_EQ(read_log(server).position.file_begun_s, 1000U);
  from.file_begun_s = 999;
  EXPECT_THAT(read_failure(server, {.from = from}), HasSubstr("reset"));
}

TEST(BinlogReader, AStartInsideATransactionIsRefused) {
  FakeServer server;
  server.begin();
  const LogPosition inside = server.position();
  server.insert({1});
  EXPECT_THAT(read_failure(server, {.from = inside}), HasSubstr("start_from"));
}

TEST(BinlogReader, TheCatalogOfTheStartServesOtherColumnsOnlyIfTheyWereLoggedBeforeIt) {
  FakeServer server;
  server.transaction({1});
  EarlyCatalog early{.log_end = server.end};
  for (const TableName& name : {TableName{"d", "t"}, TableName{"d", "u"}})
    early.tables[name] = {.name = name, .type = "BASE TABLE"};
  EXPECT_THAT(read_log(server, {.early = early}).ids, ElementsAre(1));
  EXPECT_EQ(server.lookups, 0);

  server.begin();
  server.insert({2}, 'u');
  server.commit();
  EXPECT_THAT(read_log(server, {.early = early}).ids, ElementsAre(1, 2));
  EXPECT_EQ(server.lookups, 1);

  // Nor does it outlast a statement about the table, wherever that seems to be.
  early.log_end.file = "b.000050";
  const LogPosition before_statement = server.position();
  server.begin("ALTER TABLE t ALTER id SET DEFAULT 7");
  server.transaction({3});
  EXPECT_THAT(read_log(server, {.from = before_statement, .early = early}).ids, ElementsAre(3));
  EXPECT_EQ(server.lookups, 2);
}

TEST(BinlogReader, TheCatalogOfTheStartServesLaterRowsThatHaveItsColumns) {
  FakeServer server;
  const TableName name{"d", "t"};
  EarlyCatalog early{.log_end = server.end};
  early.tables[name] = {
      .name = name,
      .type = "BASE TABLE",
      .columns = {{.name = "id", .data_type = "int", .column_type = "int", .nullable = false}}};
  server.begin("ANALYZE TABLE t");
  server.transaction({1});
  EXPECT_THAT(read_log(server, {.early = early}).ids, ElementsAre(1));
  EXPECT_EQ(server.lookups, 0);

  early.tables[name].columns[0].name = "renamed_unseen";
  EXPECT_THAT(read_log(server, {.early = early}).ids, ElementsAre(1));
  EXPECT_EQ(server.lookups, 1);
}

TEST(BinlogReader, AFlippedBitInAnyByteStops) {
  FakeServer server;
  server.transaction({1});
  for (FakeServer::Logged& event : server.log) {
    for (char& byte : event.bytes) {
      byte ^= 4;
      EXPECT_THAT(read_failure(server), HasSubstr("cannot be read"));
      byte ^= 4;
    }
  }
}

}  // namespace

}  // namespace tailrace::mysql
