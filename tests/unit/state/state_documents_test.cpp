#include "state/state_documents.h"

#include <ranges>

#include "fixture.h"

namespace tailrace {
namespace {

// A compacted topic, and a writer that has opened it.
class Compacted {
 public:
  explicit Compacted(StateDocuments stored = {}) : documents(std::move(stored)), writer_(read()) {}

  std::optional<State> read() const { return decode_state(documents, "it"); }

  // Returns the keys that were written.
  std::vector<std::string> commit(const State& state) {
    std::vector<std::string> keys;
    for (const auto& [key, value] : writer_.writes_for(state)) {
      keys.push_back(key);
      documents.erase(key);
      if (value) documents[key] = *value;
    }
    return keys;
  }

  StateDocuments documents;

 private:
  StateDocumentWriter writer_;
};

State state_of(const std::vector<TableName>& names) {
  State state;
  for (const TableName& name : names) state.edit_tables()[name].key = {"id"};
  return state;
}

TEST(StateDocuments, ProgressRewritesOnlyItsOwnTable) {
  State state = state_of({{"s", "a"}, {"s", "b"}, {"s", "c"}});
  Compacted topic;
  topic.commit(state);
  EXPECT_THAT(topic.commit(state), testing::ElementsAre("checkpoint"));
  state.edit_tables().at({"s", "b"}).jobs.push_back({.id = "j", .after = {"7"}});
  EXPECT_THAT(topic.commit(state), testing::ElementsAre("table/1/s.b", "checkpoint"));
  EXPECT_EQ(topic.read()->tables(), state.tables());
}

TEST(StateDocuments, NamesWithDotsStayApart) {
  const State state = state_of({{"a.b", "c"}, {"a", "b.c"}});
  Compacted topic;
  topic.commit(state);
  EXPECT_EQ(topic.read()->tables(), state.tables());
}

TEST(StateDocuments, ARecordLastsAsLongAsAnythingIsKnownOfItsTable) {
  State state = state_of({{"s", "a"}});
  state.edit_hidden()[{"s", "a"}].lasting = {"password"};
  Compacted first;
  first.commit(state);
  state.edit_tables().clear();
  first.commit(state);
  EXPECT_EQ(first.read()->hidden(), state.hidden());
  EXPECT_THAT(first.read()->tables(), testing::IsEmpty());

  Compacted reopened(first.documents);
  reopened.commit(State());
  EXPECT_THAT(reopened.documents, testing::ElementsAre(testing::Key("checkpoint"), testing::Key("tables")));
}

TEST(StateDocuments, AnOutboxRewritesOnlyThePiecesThatChange) {
  State state = state_of({{"s", "a"}});
  for (std::uint64_t hash = 1; hash <= std::uint64_t{12} * 1024; ++hash)
    state.edit_outbox_rows()[{"s", "o"}].push_back(hash);
  Compacted first;
  first.commit(state);
  state.edit_outbox_rows().at({"s", "o"}).push_back(0);
  EXPECT_THAT(first.commit(state), testing::ElementsAre("table/outbox/12/1/s.o", "tables", "checkpoint"));
  std::vector<std::uint64_t> read = first.read()->outbox_rows().at({"s", "o"});
  std::ranges::sort(read);
  EXPECT_TRUE(std::ranges::equal(read, std::views::iota(0U, (12U * 1024) + 1)));

  Compacted reopened(first.documents);
  reopened.commit(State());
  EXPECT_THAT(reopened.documents, testing::ElementsAre(testing::Key("checkpoint"), testing::Key("tables")));
}

TEST(StateDocuments, OpenAnOutboxWhoseHashesAreInItsOwnRecord) {
  Compacted earlier;
  earlier.commit(state_of({{"s", "o"}}));
  earlier.documents.at("table/1/s.o") =
      R"({"version":3,"tables":[],"outbox_rows":[{"schema":"s","table":"o","hashes":[4,5]}]})";
  Compacted topic(earlier.documents);
  topic.commit(*topic.read());
  EXPECT_EQ(topic.read()->outbox_rows(), (OutboxRows{{{"s", "o"}, {4, 5}}}));
}

TEST(StateDocuments, AreAllRepeatedSoThatTheEndOfTheLogHasThem) {
  const State state = state_of({{"s", "a"}, {"s", "b"}});
  Compacted topic;
  topic.commit(state);
  topic.documents.clear();
  for (int commits = 0; commits < 1000; ++commits) {
    ASSERT_FALSE(holds_whole_state(topic.documents));
    topic.commit(state);
  }
  EXPECT_EQ(topic.read()->tables(), state.tables());
}

TEST(StateDocuments, AMissingOneIsNoticed) {
  Compacted topic;
  topic.commit(state_of({{"s", "a"}, {"s", "b"}}));
  for (const auto& [key, value] : topic.documents) {
    StateDocuments rest = topic.documents;
    rest.erase(key);
    EXPECT_THAT([&] { decode_state(rest, "it"); }, refused_with("only a part")) << key;
  }
}

TEST(StateDocuments, TheSingleListOfVersion1IsSplitByTheFirstCommit) {
  Compacted topic(
      {{"checkpoint", state_fixture("checkpoint.json")}, {"tables", state_fixture("tables.json")}});
  const State before = *topic.read();
  topic.commit(before);
  EXPECT_EQ(topic.documents.size(), before.tables().size() + 2);
  EXPECT_EQ(topic.read()->tables(), before.tables());
  EXPECT_EQ(topic.read()->checkpoint, before.checkpoint);
}

TEST(StateDocuments, OpenVersion3Whole) {
  const StateDocuments stored{{"checkpoint", state_fixture("checkpoint.json", 3)},
                              {"tables", state_fixture("tables.json", 3)},
                              {"table/6/public.people", state_fixture("table.json", 3)}};
  const State state = *decode_state(stored, "it");
  EXPECT_EQ(state.tables().at({"public", "people"}).status, TableStatus::interrupted);
  Compacted topic;
  topic.commit(state);
  EXPECT_EQ(topic.documents, stored);
}

}  // namespace
}  // namespace tailrace
