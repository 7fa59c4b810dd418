#include <map>
#include <set>

#include "sim/models/session.h"
#include "sim/scenarios/rig.h"

namespace tailrace::sim {
namespace {

constexpr std::size_t id_column = 0;
constexpr std::size_t version_column = 1;

// The checker knows rows by their id, so it would take the delete of an old key for the loss of a row. This
// looks at the keys themselves in its place.
class KeyRig : public Rig {
 public:
  KeyRig(int rows, Database::Style style) : Rig(rows, {.style = style}) {
    broker.partition_count = 3;
    broker.on_commit = [this](const Commit& commit) {
      for (const SentRecord& record : commit.records) {
        if (record.value)
          sent.push_back(
              fmt::format("{} {}", parse_event(record.topic, *record.value).op, record.key.value_or("-")));
      }
    };
  }

  void make_anew(std::optional<std::size_t> key_column, int rows) {
    EXPECT_TRUE(database.drop(t));
    database.create(t);
    database.set_key(t, key_column);
    for (int key = 1; key <= rows; ++key) put(key);
  }

  std::string key_of(std::int64_t row) {
    const Database::Table& table = *database.find(t);
    if (table.definition->key_column == id_column) return fmt::format(R"({{"id":{}}})", row);
    return fmt::format(R"({{"version":{}}})", table.logged.at(row).version);
  }

  void expect_topic_is_table() {
    std::map<std::string, Stamp> rows;
    for (const auto& [key, row] : database.find(t)->logged) rows[key_of(key)] = row.version;
    std::map<std::string, Stamp> records;
    const std::string topic = settings.name + '.' + t.dotted();
    for (const auto& [key, value] : broker.last_values(topic))
      records[key] = parse_event(topic, value).version;
    EXPECT_EQ(records, rows);
  }

  // Runs the pipeline, which is killed at its commit of this number, and then runs it until it has settled.
  void run_through_kill(int commit, const RunOptions& options = {}) {
    hazards.inject("commit.after", Fault::crash, commit);
    run(options);
    settle([&] {
      if (running().empty()) run();
    });
  }

  std::vector<std::string> sent;  // As "op key".
};

class KeyChange : public testing::TestWithParam<Database::Style> {
 protected:
  static constexpr int commits_max = 10;
};

TEST_P(KeyChange, AKeyThatIsGoneForAWhileDeletesNothingUntilItIsBack) {
  KeyRig rig(3, GetParam());
  const Program& program = rig.run();
  rig.settle();
  rig.sent.clear();
  rig.database.set_key(rig.t, std::nullopt);
  rig.put(4);
  rig.remove(1);
  rig.sleep(seconds(60));
  EXPECT_THAT(rig.sent, ElementsAre(R"(c {"id":4})"));
  EXPECT_FALSE(rig.broker.state()->tables().at(rig.t).is_captured());

  rig.database.set_key(rig.t, id_column);
  rig.settle();
  EXPECT_FALSE(program.ended);
  rig.expect_topic_is_table();
}

TEST_P(KeyChange, AKeyThatWentAndCameInTheBacklogIsRepairedThroughAKill) {
  for (int commit = 1; commit <= commits_max; ++commit) {
    KeyRig rig(3, GetParam());
    rig.await_exit(rig.run({.until_caught_up = true}));
    rig.database.set_key(rig.t, std::nullopt);
    rig.put(4);
    rig.remove(1);
    rig.database.set_key(rig.t, id_column);
    rig.run_through_kill(commit);
    rig.expect_topic_is_table();
  }
}

TEST_P(KeyChange, ATableThatGetsItsFirstKeyIsSentUnderIt) {
  for (int commit = 1; commit <= commits_max; ++commit) {
    KeyRig rig(3, GetParam());
    rig.database.set_key(rig.t, std::nullopt);
    rig.await_exit(rig.run({.until_caught_up = true}));
    rig.put(4);
    rig.database.set_key(rig.t, id_column);
    rig.run_through_kill(commit);
    rig.expect_topic_is_table();
    EXPECT_EQ(std::ranges::count(rig.sent, "c -"), 1);
  }
}

TEST_P(KeyChange, TablesWithOtherKeysTakeTurnsAtOneNameThroughAKill) {
  for (int commit = 1; commit <= commits_max; ++commit) {
    KeyRig rig(3, GetParam());
    rig.await_exit(rig.run({.until_caught_up = true}));
    rig.put(4);
    rig.make_anew(version_column, 2);
    rig.make_anew(id_column, 1);
    rig.make_anew(version_column, 3);
    rig.on_exit = [](const Program& program) { EXPECT_FALSE(program.error) << program.error->what(); };
    rig.run_through_kill(commit);
    rig.expect_topic_is_table();
    EXPECT_EQ(std::ranges::count(rig.sent, R"(c {"id":4})"), 1);
  }
}

TEST_P(KeyChange, ANewTableWithAnotherKeyAndNoRowEmptiesTheTopic) {
  KeyRig rig(3, GetParam());
  const Program& program = rig.run();
  rig.settle();
  rig.make_anew(version_column, 0);
  rig.settle();
  EXPECT_FALSE(program.ended);
  rig.expect_topic_is_table();
}

TEST_P(KeyChange, ASuccessorThatHasKeptTheKeyMayNotChangeIt) {
  KeyRig rig(3, GetParam());
  const Program& program = rig.run();
  rig.settle();
  rig.database.swap(rig.t, {});
  rig.settle();
  rig.database.set_key(rig.t, version_column);
  rig.put(4);
  EXPECT_THAT(rig.await_exit(program).what(), HasSubstr("it was (id) and is now (version)"));
}

TEST_P(KeyChange, AResyncOfOneTableLosesNoEventThroughAKill) {
  for (int commit = 1; commit <= commits_max; ++commit) {
    KeyRig rig(3, GetParam());
    const TableName other = captured("t2");
    rig.create(other, 0);
    rig.await_exit(rig.run({.until_caught_up = true}));
    rig.put(4);
    rig.database.set_key(rig.t, version_column);
    rig.put(5);
    rig.write([&](int transaction) { rig.database.put(transaction, other, 9); });
    rig.run_through_kill(commit, {.until_caught_up = true, .rekeyed = {rig.t}});
    rig.expect_topic_is_table();
    const std::vector<std::string> events{R"(c {"id":4})", "c " + rig.key_of(5), R"(c {"id":9})"};
    for (const std::string& event : events) EXPECT_EQ(std::ranges::count(rig.sent, event), 1) << event;
    EXPECT_FALSE(rig.broker.state()->tables().at(rig.t).may_rekey);
  }
}

INSTANTIATE_TEST_SUITE_P(Styles, KeyChange,
                         testing::Values(Database::Style::postgres, Database::Style::mysql),
                         [](const auto& style) {
                           return style.param == Database::Style::mysql ? "mysql" : "postgres";
                         });

}  // namespace
}  // namespace tailrace::sim
