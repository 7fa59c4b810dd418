#include "routing/outbox_ledger.h"

#include <gmock/gmock.h>

#include "routing/outbox_tracker.h"
#include "transform/projection.h"

namespace tailrace {
namespace {

// An outbox in its first read, with room for three hashes.
class SmallLedger : public testing::Test {
 protected:
  SmallLedger() {
    state.edit_tables()[name].snapshot.emplace();
    tables.publish(state.tables());
  }

  void stream(std::initializer_list<std::uint64_t> rows) {
    OutboxNews news;
    for (const std::uint64_t row : rows) ledger.add(name, {row}, news);
    store_outbox_news(name, news, state);
  }

  void read(std::initializer_list<std::uint64_t> hashes) {
    std::vector<OutboxRow> rows;
    for (const std::uint64_t hash : hashes) rows.push_back({hash});
    store_outbox_news(name, ledger.count_read(name, rows), state);
  }

  const TableName name{"s", "outbox"};
  State state;
  PublishedTables tables;
  OutboxLedger ledger{tables, 3};
};

TEST_F(SmallLedger, CountsEqualRowsAcrossARestart) {
  stream({7});
  read({7, 7});
  EXPECT_EQ(ledger.unmet(name, 7), 0);
  ledger.load(state);
  EXPECT_EQ(ledger.unmet(name, 7), 2);
}

TEST_F(SmallLedger, DeletedRowsTakeNoRoom) {
  stream({1, 2, 2});
  OutboxNews news;
  EXPECT_TRUE(ledger.remove(name, 1, news));
  EXPECT_TRUE(ledger.remove(name, 2, news));
  EXPECT_FALSE(ledger.remove(name, 9, news));
  store_outbox_news(name, news, state);
  stream({3, 4});
  EXPECT_THAT(state.outbox_rows().at(name), testing::UnorderedElementsAre(2, 3, 4));
}

TEST_F(SmallLedger, ALongReadGoesOnButCannotBeginAgain) {
  stream({9});
  read({1, 2, 3});
  read({4, 5, 6, 7});
  EXPECT_FALSE(ledger.has_lost_track(name));
  EXPECT_EQ(ledger.unmet(name, 9), 1);
  ledger.begin_read(name, true);
  EXPECT_TRUE(ledger.has_lost_track(name));
  ledger.load(state);
  EXPECT_TRUE(ledger.has_lost_track(name));
}

TEST_F(SmallLedger, LosesTrackOfTooManyInsertsForGood) {
  stream({1, 2, 3});
  EXPECT_FALSE(ledger.has_lost_track(name));
  stream({4});
  EXPECT_TRUE(ledger.has_lost_track(name));
  stream({5});
  ledger.load(state);
  EXPECT_TRUE(ledger.has_lost_track(name));
}

TEST_F(SmallLedger, CountsNoRowThatTheStreamTookFromAFetch) {
  OutboxNews news;
  ledger.begin_fetch(name);
  ledger.add(name, {.hash = 7, .hidden_key = 1}, news);
  EXPECT_FALSE(ledger.remove_by_key(name, 2, news));
  EXPECT_EQ(ledger.unmet(name, 7), 0);
  EXPECT_THAT(ledger.count_read(name, {{7, 1}, {8, 2}, {7, 3}}).added, testing::ElementsAre(7));
}

TEST_F(SmallLedger, ADoubtEndsOnlyAReadThatHasRowsToPassOver) {
  OutboxNews news;
  ledger.add(name, {.hash = 7, .hidden_key = 1}, news);
  ledger.doubt(name, news);
  EXPECT_FALSE(news.is_incomplete);
  read({8});
  ledger.doubt(name, news);
  EXPECT_TRUE(news.is_incomplete);
  EXPECT_FALSE(ledger.has_lost_track(name));
  stream({9});
  ledger.doubt(name, news);
  EXPECT_TRUE(ledger.has_lost_track(name));
}

TEST_F(SmallLedger, LosesTrackIfOneOfSomeEqualRowsGoesWhileTheReadIsAmongThem) {
  stream({7, 7});
  read({7});
  OutboxNews news;
  ledger.remove(name, 7, news);
  EXPECT_TRUE(ledger.has_lost_track(name));
}

TEST_F(SmallLedger, RemembersThatAnEarlierReleaseSentRows) {
  state.edit_tables()[name].snapshot = SnapshotProgress{.rows_read = 1};
  tables.publish(state.tables());
  OutboxNews news;
  ledger.note_basis(name, 5, news);
  store_outbox_news(name, news, state);
  ledger.load(state);
  ledger.require_bases(name, {5, OutboxLedger::earlier_basis});
  EXPECT_FALSE(ledger.has_lost_track(name));
  ledger.require_bases(name, {5});
  EXPECT_TRUE(ledger.has_lost_track(name));
}

TEST_F(SmallLedger, NoHashDependsOnAHiddenKey) {
  const auto table = std::make_shared<const TableSchema>(
      TableSchema{.name = name, .columns = {{.name = "secret"}, {.name = "id"}}, .key = {0}});
  const OutboxSettings outbox;
  const TableRule rule{.outbox = &outbox, .followed = {{.column = "secret", .mask = nullptr}}};
  const std::string no_key;
  OutboxTracker tracker(table, ledger, std::make_unique<Projection>(table, rule, no_key), rule);
  OutboxNews news;
  for (const auto& [secret, id] : {std::pair{"a", "1"}, {"b", "1"}, {"c", "2"}}) {
    const std::array row{Value::of_text(secret), Value::of_text(id)};
    tracker.note_streamed({.operation = Operation::insert, .table = table, .after = row}, news);
  }
  ASSERT_EQ(news.added.size(), 4);  // The first is the mark of their basis.
  EXPECT_EQ(news.added[1], news.added[2]);
  EXPECT_NE(news.added[2], news.added[3]);
}

}  // namespace
}  // namespace tailrace
