#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>
#include <vector>

#include "base/hash.h"
#include "sim/world/world.h"

namespace tailrace::sim {

using std::chrono::seconds;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::UnorderedElementsAre;

// A world for a scripted test, with one table `t` that has the keys from 1 to `rows`. The checker watches as
// in a random trial, and a broken promise fails the test. A test that fails prints its trace.
class Rig : public World {
 public:
  explicit Rig(int rows, const WorldOptions& options = {}, std::uint64_t own_seed = 1)
      : World(own_seed, options) {
    create(t, rows);
  }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  ~Rig() {
    EXPECT_EQ(trace.violation().value_or(""), expected_violation) << "seed " << seed;
    if (testing::Test::HasFailure() && !had_failed_) std::cout << trace.tail();
  }

  void create(const TableName& table, int rows) {
    database.create(table, !table.table.starts_with('k'));
    write([&](int transaction) {
      for (int key = 1; key <= rows; ++key) database.put(transaction, table, key);
    });
  }

  void write(const std::function<void(int transaction)>& statements, Clock::duration invisible_for = {}) {
    const int transaction = database.begin();
    statements(transaction);
    database.commit(transaction, invisible_for);
  }

  void put(std::int64_t key, Clock::duration invisible_for = {}) {
    write([&](int transaction) { EXPECT_TRUE(database.put(transaction, t, key)); }, invisible_for);
  }

  void remove(std::int64_t key) {
    write([&](int transaction) { EXPECT_TRUE(database.remove(transaction, t, key)); });
  }

  void truncate() {
    write([&](int transaction) { EXPECT_TRUE(database.truncate(transaction, t)); });
  }

  // Starts an instance, and waits until it has delivered the tables.
  Program& start_streaming(const RunOptions& options = {}) {
    Program& program = run(options);
    catch_up();
    return program;
  }

  // Waits until all work has ended, checks the topics, and returns the events since the last call as "op
  // key".
  std::vector<std::string> catch_up() {
    settle();
    checker.check_tables(settings);
    return new_events();
  }

  // Runs an instance as `run --until-caught-up` does, and checks the topics once its last commit can be read.
  void run_until_caught_up() {
    EXPECT_STREQ(await_exit(run({.until_caught_up = true})).what(), "");
    wait_until([&] { return broker.is_settled(); });
    checker.check_tables(settings);
  }

  std::vector<std::string> new_events() {
    std::vector<std::string> texts;
    for (; events_seen_ < checker.events().size(); ++events_seen_)
      texts.push_back(
          fmt::format("{} {}", checker.events()[events_seen_].op, checker.events()[events_seen_].key));
    return texts;
  }

  // Returns its error, which is empty if it had none.
  Error await_exit(const Program& program) {
    EXPECT_TRUE(wait_for(program)) << program.process.name << " does not end";
    return program.error.value_or(Failure(""));
  }

  void stop(Program& program) {
    program.process.stop.request_stop();
    EXPECT_STREQ(await_exit(program).what(), "");
  }

  Program& ask_for(Request::Kind kind, const std::string& where = {}) {
    return request({kind, random_id(), {t}, where}, true);
  }

  // What `verify` says of `t`: how many keys are missing, extra and different.
  std::vector<std::uint64_t> verify_counts(bool repairs = false) {
    std::vector<std::uint64_t> counts;
    const Program& program = verify(repairs, [&](const Verification& found) {
      for (const TableVerdict::Tally& tally : found.verdicts.at(0).tallies) counts.push_back(tally.count);
    });
    EXPECT_STREQ(await_exit(program).what(), "");
    return counts;
  }

  // Keeps the thread that next reaches `point` there for a while after `action`, so that the stream goes on.
  void meanwhile(const std::string& point, const std::function<void()>& action, int visit = 1) {
    hazards.at(
        point,
        [this, action] {
          action();
          sleep(seconds(1));
        },
        visit);
  }

  const TableName t = captured("t");
  std::string expected_violation;

 private:
  std::size_t events_seen_ = 0;
  const bool had_failed_ = testing::Test::HasFailure();
};

inline constexpr WorldOptions like_mysql{.style = Database::Style::mysql};

// Names a test that has the options as its parameter.
inline std::ostream& operator<<(std::ostream& out, const WorldOptions& options) {
  return out << (options.style == Database::Style::mysql ? "mysql" : "postgres");
}

}  // namespace tailrace::sim
