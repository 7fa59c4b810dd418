#include "base/byte_reader.h"
#include "fake_log.h"

namespace tailrace::postgres::log_test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

class WalTransactions : public WalReaderTest {
 protected:
  WalTransactions() { stream.describe(server.tables[t]); }

  void insert_one(std::uint32_t xid, const std::string& id) {
    stream.begin(xid);
    stream.insert(t, {id, "a"});
    stream.commit();
  }

  static auto fails_with(const std::string& words) {
    return testing::ThrowsMessage<Failure>(testing::AllOf(HasSubstr("cannot read"), HasSubstr(words)));
  }
};

TEST_F(WalTransactions, HandsOverEachChangeBetweenBeginAndCommit) {
  stream.begin(20);
  stream.insert(t, {"1", "a"});
  stream.update(t, {"1", null});
  stream.update(t, {"2", "b"}, 'K', {"1", null});
  stream.remove(t, {"2", null});
  stream.commit();
  EXPECT_THAT(read(), ElementsAre("begin", "insert t (1,a)", "update t (1,<null>)",
                                  "update t (1,<absent>) (2,b)", "delete t (2,<absent>)", "commit"));
  EXPECT_EQ(streamed.size(), 1);
}

TEST_F(WalTransactions, ThePositionMovesOnlyAtACommit) {
  stream.begin(20);
  stream.insert(t, {"1", "a"});
  stream.keepalive(150);
  read();
  EXPECT_EQ(position(), 100);
  EXPECT_EQ(reader().transaction_id(), Lsn{200}.text());
  stream.commit();
  read();
  EXPECT_EQ(position(), 201);
  EXPECT_TRUE(reader().has_reached(Lsn{201}.position()));
  EXPECT_FALSE(reader().has_reached(Lsn{202}.position()));
}

TEST_F(WalTransactions, AKeepaliveBetweenTransactionsMovesThePositionForwardOnly) {
  stream.keepalive(500);
  stream.keepalive(400);
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_EQ(position(), 500);
}

TEST_F(WalTransactions, ConfirmsOnlyWhatWasAcknowledged) {
  insert_one(20, "1");
  insert_one(30, "2");
  read();
  EXPECT_EQ(stream.confirmed, Lsn{});
  reader().acknowledge(Lsn{201}.position());
  EXPECT_EQ(stream.confirmed, Lsn{201});
}

TEST_F(WalTransactions, FinishesBeforeTheFirstCommitAtOrAfterTheEnd) {
  until = Lsn{300};
  insert_one(20, "1");
  insert_one(30, "2");
  EXPECT_THAT(read(), ElementsAre("begin", "insert t (1,a)", "commit", "finished"));
  EXPECT_EQ(position(), 300);
}

TEST_F(WalTransactions, AKeepalivePastTheEndFinishesAtTheEnd) {
  until = Lsn{300};
  stream.keepalive(900);
  EXPECT_THAT(read(), ElementsAre("finished"));
  EXPECT_EQ(position(), 300);
}

TEST_F(WalTransactions, ThePositionNeverPassesAForkOfTheTimeline) {
  server.fork = Lsn{250};
  insert_one(20, "1");
  insert_one(30, "2");
  EXPECT_THROW(read(), Outage);
  EXPECT_EQ(position(), 201);
}

TEST_F(WalTransactions, AKeepaliveOnAnotherTimelineDoesNotMoveThePosition) {
  server.fork = Lsn{250};
  stream.keepalive(260);
  EXPECT_THROW(read(), Outage);
  EXPECT_EQ(position(), 100);
}

TEST_F(WalTransactions, RefusesATransactionThatComesAgain) {
  insert_one(20, "1");
  insert_one(20, "1");
  EXPECT_THAT([&] { read(); }, fails_with("comes again"));
}

TEST_F(WalTransactions, RefusesAChangeOutsideATransaction) {
  stream.insert(t, {"1", "a"});
  EXPECT_THAT([&] { read(); }, fails_with("outside any transaction"));
}

TEST_F(WalTransactions, RefusesAChangeToATableThatWasNotDescribed) {
  stream.begin(20);
  stream.insert(9, {"1", "a"});
  EXPECT_THAT([&] { read(); }, fails_with("before its table's description"));
}

TEST_F(WalTransactions, OrdinalsCountTheChangesThatAreNotCaptured) {
  stream.describe(keyed_table(2, "skipped"));
  stream.begin(20);
  stream.insert(2, {"1", "a"});
  stream.emit(true, 150, "unwanted");
  stream.insert(t, {"1", "a"});
  stream.commit();
  insert_one(30, "2");
  read();
  EXPECT_THAT(changes, ElementsAre(Field(&Change::ordinal, 2), Field(&Change::ordinal, 0)));
}

TEST_F(WalTransactions, ATruncateGivesAChangeForEachCapturedTable) {
  stream.describe(keyed_table(2, "skipped"));
  stream.describe(server.tables[3] = keyed_table(3, "u"));
  stream.begin(20);
  stream.truncate({t, 2, 3});
  stream.insert(t, {"1", "a"});
  stream.commit();
  EXPECT_THAT(read(), ElementsAre("begin", "truncate t", "truncate u", "insert t (1,a)", "commit"));
  EXPECT_THAT(changes, ElementsAre(Field(&Change::ordinal, 0), Field(&Change::ordinal, 2),
                                   Field(&Change::ordinal, 3)));
}

TEST_F(WalTransactions, AMessageOutsideATransactionIsATransactionOfItsOwn) {
  settings.topics.messages = "messages";
  settings.topics.exclude_prefixes = {"noise"};
  stream.emit(false, 140, "noise");
  stream.emit(false, 150, "audit");
  EXPECT_THAT(read(), ElementsAre("begin", "message (audit,hi)", "commit"));
  EXPECT_EQ(position(), 150);
  EXPECT_EQ(reader().transaction_label(), "");
}

TEST_F(WalTransactions, HaveTheirXidAsTheirLabelUnderDebeziumsFirstReleases) {
  settings.format.release = {1, 9};
  stream.begin(20);
  stream.insert(t, {"1", "a"});
  stream.commit();
  read();
  EXPECT_EQ(reader().transaction_label(), "20");
}

TEST_F(WalTransactions, MarksTheChangesThatDebeziumHasDelivered) {
  stream.begin(20);
  stream.insert(t, {"1", "a"});
  settings.source.already_sent = SentPart{.at = stream.end.text(), .transaction = 20, .rows = 1};
  stream.insert(t, {"2", "a"});
  stream.commit();
  read();
  EXPECT_THAT(changes, ElementsAre(Field(&Change::delivered, true), Field(&Change::delivered, false)));
}

class WalRelations : public WalReaderTest {
 protected:
  // Logs a row of `table` in a transaction of its own.
  void write(const CatalogTable& table, const TextCells& row, char identity = 'd') {
    stream.begin(++xid_);
    stream.describe(table, identity);
    stream.insert(table.oid, row);
    stream.commit();
  }

  CatalogTable& today = server.tables[t];
  const CatalogTable then = today;

 private:
  std::uint32_t xid_ = 20;
};

TEST_F(WalRelations, ARowHasTheColumnsThatTheLogGaveIt) {
  today.columns.push_back({.name = "n", .number = 3, .type = oid::int4, .not_null = true});
  write(then, {"1", "a"});
  write(today, {"2", "b", "7"});
  EXPECT_THAT(read_content(), ElementsAre("insert t (1,a)", "insert t (2,b,7)"));
  EXPECT_TRUE(shape(1).columns[1].nullable);
  EXPECT_FALSE(shape(1).columns[2].nullable);
}

TEST_F(WalRelations, AsksTheCatalogOnceForEachDescription) {
  stream.describe(then);
  stream.begin(20);
  for (const char* id : {"1", "2", "3"}) stream.insert(t, {id, "a"});
  stream.commit();
  read();
  EXPECT_EQ(server.lookups, 1);
  EXPECT_EQ(changes.front().table, changes.back().table);
}

TEST_F(WalRelations, OneLookAtTheCatalogServesAllTablesWhoseRowsHaveArrived) {
  server.type_catalog = codec_test::sample_catalog();
  for (std::size_t round = 1; round <= 2; ++round) {
    for (Oid table = 100; table < 300; ++table) {
      server.tables[table] = keyed_table(table, std::to_string(table));
      server.tables[table].columns[1].type = oid::mood;
      write(server.tables[table], {"1", "sad"});
    }
    EXPECT_THAT(read_content(), testing::SizeIs(200));
    EXPECT_EQ(server.lookups, round);
    EXPECT_EQ(server.type_lookups, round);
  }
  EXPECT_THAT(shape(399).columns[1].type.labels, ElementsAre("sad", "so so", "glad"));
}

TEST_F(WalRelations, ADescriptionThatArrivesAfterALookIsNotServedByIt) {
  write(today, {"1", "a"});
  read();
  today.columns[1].not_null = true;
  write(today, {"2", "b"});
  read();
  EXPECT_TRUE(shape(0).columns[1].nullable);
  EXPECT_FALSE(shape(1).columns[1].nullable);
}

TEST_F(WalRelations, AFailureThatIsMetWhileReadingAheadComesAfterTheTransactionsBeforeIt) {
  write(today, {"1", "a"});
  write(today, {"2", "b"});
  stream.fails_at_end = true;
  EXPECT_THROW(read(), Failure);
  EXPECT_EQ(changes.size(), 2);
  EXPECT_EQ(position(), 221);
}

TEST_F(WalRelations, TheKeyHasTheOrderOfItsIndex) {
  today.keys[0].columns = {"v", "id"};
  write(today, {"1", "a"});
  read();
  EXPECT_THAT(shape(0).key_names(), ElementsAre("v", "id"));
}

TEST_F(WalRelations, ADroppedTableKeepsItsStoredKey) {
  CatalogTable dropped = keyed_table(2, "gone");
  dropped.keys[0].columns = {"v", "id"};
  stored[dropped.name].key = {"v", "id"};
  write(dropped, {"1", "a"});
  read();
  EXPECT_TRUE(shape(0).dropped);
  EXPECT_THAT(shape(0).key_names(), ElementsAre("v", "id"));
}

TEST_F(WalRelations, AKeyThatOldRowsLackedIsNotUsedForThem) {
  today.keys[0].columns = {"v"};
  write(then, {"1", "a"});
  read();
  EXPECT_THAT(shape(0).key_names(), ElementsAre("id"));
}

TEST_F(WalRelations, UnderFullIdentityTheKeyIsTheCatalogsOrNone) {
  CatalogTable keyless = keyed_table(2, "keyless");
  keyless.keys.clear();
  write(today, {"1", "a"}, 'f');
  write(server.tables[2] = keyless, {"1", "a"}, 'f');
  read();
  EXPECT_THAT(shape(0).key_names(), ElementsAre("id"));
  EXPECT_THAT(shape(1).key_names(), IsEmpty());
}

TEST_F(WalRelations, AfterARestartAnyKeyFromBeforeItsIndexMayHaveBeenShared) {
  today.keys[0].made_by = 30;
  server.rows[{"1"}];
  const StoredDefinition last{.columns = today.columns, .key = {"id"}, .has_newer_key = true};
  definitions.add(today.name, "1", write_definition(last, settings.tables));
  stream.describe(today, 'f');
  stream.begin(29);
  stream.update(t, {"7", unchanged}, 'O', {"1", "twin"});
  stream.update(t, {"8", "b"}, 'O', {"2", "b"});
  stream.commit();
  stream.begin(31);
  stream.update(t, {"9", "a"}, 'O', {"1", "a"});
  stream.commit();
  EXPECT_THAT(read_content(),
              ElementsAre("insert t (7,twin)", "stale t", "update t (2,b) (8,b)", "update t (1,a) (9,a)"));
}

TEST_F(WalRelations, ATableWithNoIdentityIsLeftOutAndMarkedStale) {
  today.keys.clear();
  write(today, {"1", "a"});
  EXPECT_THAT(read_content(), ElementsAre("stale t"));
}

TEST_F(WalRelations, ARenameMarksBothNamesStale) {
  stored[{"public", "old"}].id = std::to_string(t);
  write(today, {"1", "a"});
  EXPECT_THAT(read_content(), testing::UnorderedElementsAre("stale old", "stale t", "insert t (1,a)"));
}

TEST_F(WalRelations, AChangeLoggedUnderAPartitionsNameMarksItsRootStale) {
  server.roots[2] = today.name;
  write(keyed_table(2, "skipped"), {"1", "a"});
  EXPECT_THAT(read_content(), ElementsAre("stale t"));
}

TEST_F(WalRelations, ARowOfAPartitionThatIsGoneMarksItsRootStale) {
  today.partitioned = true;
  today.leaves = {{.oid = 2, .identity = {"id"}}};
  server.roots[2] = today.name;
  stream.begin(20);
  for (const Oid partition : {2, 3}) {
    stream.describe(today);
    stream.describe(keyed_table(partition, "part"));
    stream.insert(t, {std::to_string(partition), "a"});
  }
  stream.commit();
  EXPECT_THAT(read_content(), ElementsAre("insert t (2,a)", "insert t (3,a)", "stale t"));
}

TEST_F(WalRelations, ARowIntoEachPartitionReadsAllPartitionsOnlyAFewTimes) {
  today.partitioned = true;
  for (Oid partition = 100; partition < 300; ++partition) {
    today.leaves.push_back({.oid = partition, .identity = {"id"}});
    server.roots[partition] = today.name;
    stream.begin(partition);
    stream.describe(today);
    stream.describe(keyed_table(partition, "part"));
    stream.insert(t, {"1", "a"});
    stream.commit();
  }
  EXPECT_THAT(read_content(), testing::AllOf(testing::SizeIs(200), testing::Each("insert t (1,a)")));
  EXPECT_LE(server.partition_loads, 4);
}

TEST_F(WalRelations, ANewTableDoesNotTakeTheKeyOfAnEarlierOneOfItsName) {
  write(today, {"1", "a"});
  CatalogTable successor = keyed_table(2, "t");
  successor.keys.clear();
  write(successor, {"1", "a"});
  successor.keys = {{.columns = {"v"}, .primary = true}};
  server.tables[2] = successor;
  read();
  EXPECT_THAT(shape(1).key_names(), ElementsAre("v"));
}

TEST_F(WalRelations, AColumnThatWasRenamedAndRenamedBackMarksTheTableStale) {
  CatalogTable between = then;
  between.columns[1].name = "title";
  write(then, {"1", "a"});
  write(between, {"2", "b"});
  EXPECT_THAT(read_content(), ElementsAre("insert t (1,a)", "insert t (2,b)", "stale t"));
}

TEST_F(WalRelations, ATableIsCapturedOnceTheFilterLetsItIn) {
  filter->leave_out({today.name});
  write(today, {"1", "a"});
  EXPECT_THAT(read_content(), IsEmpty());
  filter->leave_out({});
  stream.begin(30);
  stream.insert(t, {"2", "b"});
  EXPECT_THAT(read_content(), ElementsAre("insert t (2,b)"));
}

TEST_F(WalRelations, ANewEnumLabelTakesItsPlaceFromTheCatalog) {
  today.columns[1].type = oid::mood;
  server.type_catalog = codec_test::sample_catalog();
  write(today, {"1", "sad"});
  read();
  server.type_catalog.types[oid::mood].labels = {"mad", "sad"};
  stream.begin(30);
  stream.insert(t, {"2", "mad"});
  stream.insert(t, {"3", "renamed since"});
  read();
  EXPECT_THAT(shape(1).columns[1].type.labels, ElementsAre("mad", "sad"));
  EXPECT_THAT(shape(2).columns[1].type.labels, ElementsAre("mad", "sad", "renamed since"));
}

TEST_F(WalRelations, ADroppedDomainIsDecodedAsTheTypeThatTheLogNames) {
  CatalogTable logged = then;
  logged.columns[1].type = oid::unknown;
  stream.describe_type(oid::unknown, "int4");
  write(logged, {"1", "5"});
  read();
  EXPECT_EQ(shape(0).columns[1].type.kind, TypeKind::int32);
}

class WalLargeValues : public WalReaderTest {
 protected:
  WalLargeValues() {
    for (const std::string id : {"1", "2", "3"}) server.rows[{id}]["v"] = "large " + id;
    stream.describe(server.tables[t]);
    stream.begin(20);
  }
};

TEST_F(WalLargeValues, OneQueryServesSeveralTransactionsAndKeepsTheirOrder) {
  stream.update(t, {"1", unchanged});
  stream.insert(t, {"9", "small"});
  stream.commit();
  stream.begin(30);
  stream.update(t, {"2", unchanged});
  stream.commit();
  EXPECT_THAT(read(), ElementsAre("begin", "update t (1,large 1) reread v", "insert t (9,small)", "commit",
                                  "begin", "update t (2,large 2) reread v", "commit"));
  EXPECT_THAT(server.reads, ElementsAre(2));
  EXPECT_THAT(changes, ElementsAre(Field(&Change::ordinal, 0), Field(&Change::ordinal, 1),
                                   Field(&Change::ordinal, 0)));
}

class WalLargeValuesOfManyTables : public WalLargeValues {
 protected:
  static constexpr Oid first = 100;
  static constexpr Oid count = 60;

  WalLargeValuesOfManyTables() {
    for (Oid table = first; table < first + count; ++table) {
      stream.describe(server.tables[table] = keyed_table(table, std::to_string(table)));
      stream.insert(table, {"1", "small"});
    }
    read();
  }

  std::vector<std::string> update_each() {
    for (Oid table = first; table < first + count; ++table) stream.update(table, {"1", unchanged});
    return read_content();
  }
};

TEST_F(WalLargeValuesOfManyTables, AreReadFiftyToARoundTripAfterOneLookAtTheCatalog) {
  server.lookups = 0;
  EXPECT_THAT(update_each(), testing::AllOf(testing::SizeIs(count), testing::Each(HasSubstr("large 1"))));
  EXPECT_EQ(server.lookups, 1);
  EXPECT_EQ(server.read_trips, 2);
}

TEST_F(WalLargeValuesOfManyTables, OneThatHasChangedCostsTheOthersNothing) {
  update_each();
  server.tables[first + 1].columns[1].name = "renamed";
  std::vector<std::string> events = update_each();
  EXPECT_EQ(std::erase_if(events, [](const std::string& event) { return event.ends_with("reread v"); }),
            count - 1);
  EXPECT_THAT(events, ElementsAre("update 101 (1,<unchanged>)", "stale 101"));
}

TEST_F(WalLargeValues, NothingIsReadIfTheOldRowHasTheValue) {
  stream.update(t, {"1", unchanged}, 'O', {"1", "old"});
  EXPECT_THAT(read_content(), ElementsAre("update t (1,old) (1,<unchanged>)"));
  EXPECT_THAT(server.reads, IsEmpty());
}

TEST_F(WalLargeValues, WaitsUntilTheTransactionIsVisible) {
  server.visible = false;
  stream.update(t, {"1", unchanged});
  stream.commit();
  stream.keepalive(900);
  EXPECT_THAT(read(), ElementsAre("begin"));
  EXPECT_THAT(server.reads, IsEmpty());
  EXPECT_EQ(position(), 100);
  server.visible = true;
  EXPECT_THAT(read(), ElementsAre("update t (1,large 1) reread v", "commit"));
}

TEST_F(WalLargeValues, WaitsWhileTheTableIsLocked) {
  server.locked = true;
  stream.update(t, {"1", unchanged});
  EXPECT_THAT(read_content(), IsEmpty());
  server.locked = false;
  EXPECT_THAT(read_content(), ElementsAre("update t (1,large 1) reread v"));
}

TEST_F(WalLargeValues, ALockThatLastsGivesThePlaceholderAndIsWaitedForOnlyOnce) {
  server.locked = true;
  stream.update(t, {"1", unchanged});
  stream.commit();
  std::vector<std::string> events;
  while (events.size() < 4) std::ranges::copy(read(), std::back_inserter(events));
  EXPECT_THAT(events, ElementsAre("begin", "update t (1,<unchanged>)", "stale t", "commit"));

  server.lock_waits = 0;
  stream.begin(30);
  stream.update(t, {"2", unchanged});
  EXPECT_THAT(read_content(), ElementsAre("update t (2,<unchanged>)", "stale t"));
  EXPECT_EQ(server.lock_waits, 0);
  server.locked = false;
  stream.update(t, {"3", unchanged});
  EXPECT_THAT(read_content(), ElementsAre("update t (3,large 3) reread v"));
}

TEST_F(WalLargeValues, TheDefinitionSaysThatAValueWasReadBack) {
  stream.insert(t, {"1", "small"});
  stream.update(t, {"1", unchanged});
  read();
  EXPECT_FALSE(read_definition({}, shape(0).definition).was_read_back);
  EXPECT_TRUE(read_definition({}, shape(1).definition).was_read_back);
}

TEST_F(WalLargeValues, ReadingAheadGoesOnPastADescriptionThatChangesNothing) {
  stream.update(t, {"1", unchanged});
  stream.describe(server.tables[t]);
  stream.update(t, {"2", unchanged});
  EXPECT_THAT(read_content(), ElementsAre("update t (1,large 1) reread v", "update t (2,large 2) reread v"));
  EXPECT_THAT(server.reads, ElementsAre(2));
}

TEST_F(WalLargeValues, ARowThatIsGoneKeepsItsPlaceholder) {
  stream.update(t, {"9", unchanged});
  EXPECT_THAT(read_content(), ElementsAre("update t (9,<unchanged>)"));
}

TEST_F(WalLargeValues, AColumnThatWasRenamedSinceMarksTheTableStale) {
  stream.update(t, {"1", unchanged});
  read();
  server.tables[t].columns[1].name = "renamed";
  stream.update(t, {"2", unchanged});
  EXPECT_THAT(read_content(), ElementsAre("update t (2,<unchanged>)", "stale t"));
}

TEST_F(WalLargeValues, AColumnThatTheRoleMayNotReadIsLeftToARepair) {
  server.tables[t].columns[1].readable = false;
  stream.update(t, {"1", unchanged});
  EXPECT_THAT(read_content(), ElementsAre("update t (1,<unchanged>)", "stale t"));
  EXPECT_THAT(server.reads, IsEmpty());
}

TEST_F(WalLargeValues, ReadingAheadStopsAtANewDescription) {
  stream.update(t, {"1", unchanged});
  stream.describe(server.tables[t], 'i');
  stream.update(t, {"2", unchanged});
  EXPECT_THAT(read_content(), ElementsAre("update t (1,large 1) reread v", "update t (2,large 2) reread v"));
  EXPECT_THAT(server.reads, ElementsAre(1, 1));
}

TEST_F(WalLargeValues, ValuesThatTakeTooMuchMemoryAreFetchedInSmallerBatches) {
  for (const std::string id : {"1", "2", "3"}) {
    server.rows[{id}]["v"] = std::string(std::size_t{9} << 20U, id[0]);
    stream.update(t, {id, unchanged});
  }
  const std::vector<std::string> events = read_content();
  ASSERT_EQ(events.size(), 3);
  for (const std::string& event : events) EXPECT_TRUE(event.ends_with("reread v"));
  EXPECT_THAT(server.reads, ElementsAre(3, 1, 1, 1));
}

// The log has described `t` and 300 tables that the catalog no longer has. It ends at 500.
class WalDroppedTables : public WalReaderTest {
 protected:
  static constexpr Oid dropped = 1000;

  WalDroppedTables() {
    server.end = Lsn{500};
    describe(t);
    for (Oid table = dropped; table < dropped + 300; ++table) describe(table);
    relations.look_for_dropped();
  }

  void describe(Oid table) {
    relations.note(pgoutput::Relation{.oid = table,
                                      .name = {"public", std::to_string(table)},
                                      .columns = {{.name = "id", .type = oid::int4, .in_identity = true}}});
  }

  Relations relations{server, *filter, stored, definitions};
};

TEST_F(WalDroppedTables, AreKeptWhileTheBacklogMayHaveTheirRows) {
  relations.forget_dropped(Lsn{499});
  EXPECT_NE(relations.schema_of(dropped), nullptr);
}

TEST_F(WalDroppedTables, AreForgottenOnceTheStreamHasPassedTheLook) {
  relations.forget_dropped(Lsn{500});
  EXPECT_THROW(relations.schema_of(dropped), Malformed);
  EXPECT_NE(relations.schema_of(t), nullptr);
}

TEST_F(WalDroppedTables, ANewTableWithTheOidOfADroppedOneIsKept) {
  describe(dropped);
  relations.forget_dropped(Lsn{500});
  EXPECT_NE(relations.schema_of(dropped), nullptr);
  EXPECT_THROW(relations.schema_of(dropped + 1), Malformed);
}

TEST_F(WalDroppedTables, AFewAreNotWorthALook) {
  relations.forget_dropped(Lsn{500});
  describe(dropped);
  relations.look_for_dropped();
  relations.forget_dropped(Lsn{500});
  EXPECT_NE(relations.schema_of(dropped), nullptr);
}

}  // namespace
}  // namespace tailrace::postgres::log_test
