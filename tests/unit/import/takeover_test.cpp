#include "import/offset.h"
#include "import/offset_search.h"
#include "support.h"

namespace tailrace::importing {
namespace {

// The start, then what was sent, as the loader reads them from the output.
std::string taken_over(const std::string& connector, const std::string& fields) {
  const Outcome outcome = outcome_of({properties_of(connector), std::nullopt, '{' + fields + '}'});
  EXPECT_THAT(outcome.problems, IsEmpty());
  const SourceSettings& source = outcome.settings.source;
  if (!source.already_sent) return *source.start_from;
  const SentPart& sent = *source.already_sent;
  return *source.start_from + " at " + sent.at + " in " + std::to_string(sent.transaction + sent.event) +
         (sent.message ? " message " : " rows ") + std::to_string(sent.rows);
}

std::string offset_refusal(SourceType source, const std::string& fields) {
  return message_of<Failure>([&] { translate_offset(source, '{' + fields + '}'); });
}

TEST(PostgresOffset, AfterARowCountsTheRowsAtItsLsn) {
  const std::string row = R"("txId": 7, "messageType": "INSERT", "lsn": 4294967328, "lsn_proc": 4294967328)";
  EXPECT_EQ(taken_over(postgres, row + R"(, "lsn_commit": 16, "lsn_events_processed": 3)"),
            "1/20 at 1/20 in 7 rows 3");
  EXPECT_EQ(taken_over(postgres, row + R"(, "lsn_commit": 4294967360, "lsn_events_processed": 1)"),
            "1/40 at 1/20 in 7 rows 1");
  EXPECT_EQ(taken_over(postgres, row), "1/20 at 1/20 in 7 rows 1");
  EXPECT_THAT(translate_offset(SourceType::postgres, '{' + row + '}').notes, ElementsAre(HasSubstr("COPY")));
}

TEST(PostgresOffset, BetweenTransactionsDropsNothing) {
  EXPECT_EQ(taken_over(postgres,
                       R"("txId": 7, "messageType": "COMMIT", "lsn": 32, "lsn_proc": 32, "lsn_commit": 32)"),
            "0/20");
  EXPECT_EQ(
      taken_over(
          postgres,
          R"("txId": 8, "messageType": "BEGIN", "lsn": 48, "lsn_proc": 32, "lsn_commit": 32, "transaction_id": "8")"),
      "0/20");
  EXPECT_EQ(taken_over(postgres, R"("messageType": "MESSAGE", "lsn": 48, "lsn_proc": 48, "lsn_commit": 48)"),
            "0/30");
}

TEST(PostgresOffset, AfterAMessageIgnoresTheCountOfEarlierRows) {
  EXPECT_EQ(
      taken_over(
          postgres,
          R"("txId": 7, "messageType": "MESSAGE", "lsn": 48, "lsn_proc": 32, "lsn_commit": 16, "lsn_events_processed": 9)"),
      "0/20 at 0/30 in 7 message 1");
}

TEST(PostgresOffset, AfterTheSnapshotStartsAtItsPosition) {
  EXPECT_EQ(taken_over(postgres, R"("txId": 7, "lsn": 32)"), "0/20");
  EXPECT_EQ(
      taken_over(postgres, R"("txId": 7, "lsn": 32, "snapshot": "INITIAL", "snapshot_completed": true)"),
      "0/20");
  EXPECT_EQ(taken_over(postgres, R"("lsn": 32, "snapshot": true, "last_snapshot_record": true)"), "0/20");
}

TEST(PostgresOffset, ThatIsUnclearIsRefused) {
  for (const auto& [fields, cause] :
       {std::pair{R"("lsn": 32, "snapshot": "INITIAL", "snapshot_completed": false)", "during a snapshot"},
        {R"("lsn": 32, "snapshot": "BLOCKING", "snapshot_completed": true)", "during a snapshot"},
        {R"("lsn": 32, "incremental_snapshot_primary_key": "aced")", "incremental"},
        {R"("lsn": 32, "lsn_proc": 32, "txId": 7)", "old releases"},
        {R"("lsn": 48, "lsn_proc": 32, "txId": 7, "messageType": "UPDATE")", "two different"},
        {R"("lsn": 32, "lsn_proc": 32, "messageType": "UPDATE")", "txId"},
        {R"("lsn": 9, "lsn_proc": 9, "messageType": "BEGIN", "transaction_data_collection_order_a.b": 2)",
         "half-delivered"},
        {R"("lsn": -1)", "\"lsn\""},
        {R"("file": "binlog.000001", "pos": 4)", "\"lsn\""},
        {"nonsense", "not a JSON object"}}) {
    EXPECT_THAT(offset_refusal(SourceType::postgres, fields), HasSubstr(cause)) << fields;
  }
}

TEST(PostgresTakeover, AdoptsTheSlotIfItCanBeRead) {
  const std::string offset = R"({"schema": null, "payload": {"lsn": 32}})";
  const SourceSettings source = outcome_of({properties_of(postgres), std::nullopt, offset}).settings.source;
  EXPECT_EQ(source.slot + ' ' + source.publication, "debezium dbz_publication");
  EXPECT_TRUE(source.adopt);
  for (const char* line : {"plugin.name=", "slot.drop.on.stop=true", "snapshot.mode=initial_only"})
    EXPECT_EQ(outcome_of({properties_of(postgres + line), std::nullopt, offset}).problems.size(), 1U) << line;
}

TEST(BinlogOffset, StartsFromGtidsOrElseFromItsPlace) {
  const std::string place = R"("file": "b.000002", "pos": 400)";
  const std::string server = "3e11fa47-71ca-11e1-9e33-c80aa9429562";
  EXPECT_EQ(taken_over(mysql, place), "b.000002:400 at b.000002:400 in 0 rows 0");
  EXPECT_EQ(taken_over(mysql, place + R"(, "event": 2, "row": 5)"),
            "b.000002:400 at b.000002:400 in 2 rows 5");
  EXPECT_EQ(taken_over(mysql, place + R"(, "event": 3, "gtids": "0-1-26")"),
            "0-1-26 at b.000002:400 in 3 rows 0");
  EXPECT_EQ(taken_over(mysql, place + R"(, "gtids": ")" + server + R"(:1-9")"),
            server + ":1-9 at b.000002:400 in 0 rows 0");
}

TEST(BinlogOffset, DistrustsASetOfOneTransaction) {
  for (const std::string gtids : {"3e11fa47-71ca-11e1-9e33-c80aa9429562:1-1", "0-1-1"}) {
    EXPECT_EQ(taken_over(mysql, R"("file": "b.1", "pos": 9, "event": 2, "row": 1, "gtids": ")" + gtids + '"'),
              "b.1:9 at b.1:9 in 2 rows 1");
  }
}

TEST(BinlogOffset, ThatIsUnclearIsRefused) {
  EXPECT_THAT(offset_refusal(SourceType::mysql, R"("file": "b.1", "pos": 9, "snapshot": "INITIAL")"),
              HasSubstr("during a snapshot"));
  EXPECT_THAT(offset_refusal(SourceType::mysql, R"("file": "b.1", "pos": 9, "row": 1)"), HasSubstr("XA"));
  EXPECT_THAT(offset_refusal(SourceType::mysql, R"("file": "", "pos": 0)"), HasSubstr("\"file\""));
}

class OffsetSearch : public testing::Test {
 protected:
  void write(const std::string& topic, std::optional<std::string> value, int partition = 0,
             const std::string& key = R"(["orders",{"server":"shop"}])") {
    topics_[topic].emplace_back(partition, key, std::move(value));
  }

  std::string find(const std::string& connector = "", const std::string& worker = "",
                   const std::string& chosen = "") {
    const auto scan = [&](const std::string& topic, const OffsetVisitor& visit) {
      if (!topics_.contains(topic)) return false;
      for (const auto& [partition, key, value] : topics_.at(topic)) visit(partition, key, value);
      return true;
    };
    try {
      return find_offset(properties_of(postgres + connector), properties_of(worker), chosen, scan);
    } catch (const Error& error) {
      return error.what();
    }
  }

 private:
  std::map<std::string, std::vector<std::tuple<int, std::string, std::optional<std::string>>>> topics_;
};

TEST_F(OffsetSearch, TakesTheLastOfThisConnectorAndPrefix) {
  write("connect-offsets", "first");
  write("connect-offsets", "last");
  for (const char* key :
       {R"(["other",{"server":"shop"}])", R"(["orders",{"server":"old"}])", R"(["orders",1])", "\xff"})
    write("connect-offsets", "wrong", 0, key);
  EXPECT_EQ(find(), "last");
  write("connect-offsets", std::nullopt);
  EXPECT_THAT(find(), HasSubstr("has no offset"));
}

TEST_F(OffsetSearch, FallsBackFromTheConnectorsTopicOnTheWorkers) {
  write("global", "old", 0, R"({"schema":null,"payload":["orders",{"server":"shop"}]})");
  EXPECT_EQ(find("offsets.storage.topic=own", "offset.storage.topic=global"), "old");
  write("own", "new");
  EXPECT_EQ(find("offsets.storage.topic=own", "offset.storage.topic=global"), "new");
  EXPECT_EQ(find("offsets.storage.topic=own", "", "global"), "old");
  EXPECT_THAT(find(), HasSubstr("connect-offsets (no such topic)"));
}

TEST_F(OffsetSearch, RefusesWhatItCannotOrder) {
  write("connect-offsets", "one", 0);
  write("connect-offsets", "two", 1);
  EXPECT_THAT(find(), HasSubstr("several offsets"));
  EXPECT_THAT(find("name="), HasSubstr("no name"));
  EXPECT_THAT(find("", "offset.storage.file.filename=/f"), HasSubstr("standalone"));
}

}  // namespace
}  // namespace tailrace::importing
