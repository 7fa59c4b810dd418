#include "pipeline/pipeline.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "base/log.h"
#include "fake_sink.h"
#include "fake_source.h"

namespace tailrace {
namespace {

using testing::HasSubstr;

// A pipeline between fakes, with batches of a few records, over a seeded history.
class Rig {
 public:
  explicit Rig(unsigned seed) : random_(seed) {
    log::set_level(log::Level::error);
    std::int64_t version = 0;
    for (int i = 0; i < 60; ++i) {
      auto& transaction = database.log.emplace_back(roll(8) == 0 ? 25 : roll(4));
      for (fake::Write& write : transaction)
        write = {static_cast<std::int64_t>(roll(100)), ++version, roll(5) == 0};
    }
    database.visible = first_position - 1;
  }

  std::size_t roll(std::size_t sides) {
    const std::scoped_lock lock(mutex_);
    return random_() % sides;
  }

  fake::Hazard outage_one_time_in(std::size_t calls) {
    return [this, calls] {
      if (source_reached_ && roll(calls) == 0) throw Outage("injected");
    };
  }

  void run(bool until_caught_up = true) {
    const Format format(settings.name, settings.format, source.info());
    const Tuning tuning{.queue_bytes_max = 8000,
                        .batch_bytes = 800,
                        .batch_bytes_max = 1600,
                        .commit_interval = Milliseconds(0),
                        .retry_delay_min = Milliseconds(0),
                        .retry_delay_max = Milliseconds(0)};
    Monitor monitor;
    run_pipeline({settings, source, format, sink, monitor, until_caught_up, false, tuning}, stop.get_token());
  }

  std::vector<std::int64_t> streamed_versions() const {
    std::vector<std::int64_t> versions;
    for (const fake::Event& event : sink.events) {
      if (event.op != "r") versions.push_back(event.version);
    }
    return versions;
  }

  std::vector<std::int64_t> logged_versions(std::size_t from, std::size_t to) const {
    std::vector<std::int64_t> versions;
    for (std::size_t i = from; i < to; ++i) {
      for (const fake::Write& write : database.log[i]) versions.push_back(write.version);
    }
    return versions;
  }

  // Those whose changes lie in more than one commit.
  std::size_t torn_transactions() const {
    std::map<std::int64_t, std::size_t> commit_of;
    for (const fake::Event& event : sink.events) {
      if (event.op != "r") commit_of[event.version] = event.commit;
    }
    return std::ranges::count_if(database.log, [&](const auto& writes) {
      return !writes.empty() && commit_of[writes.front().version] != commit_of[writes.back().version];
    });
  }

  void expect_exactly_once() const {
    // The first snapshot that was committed may be a later one than the first that was taken.
    const std::vector<std::int64_t> streamed = streamed_versions();
    const std::vector<std::int64_t> logged = logged_versions(first_position, database.log.size());
    ASSERT_LE(streamed.size(), logged.size());
    ASSERT_GE(streamed.size(), logged_versions(database.visible, database.log.size()).size());
    EXPECT_TRUE(std::equal(streamed.rbegin(), streamed.rend(), logged.rbegin()));

    fake::Rows compacted;
    fake::Rows newest;
    std::set<std::int64_t> read;
    for (const fake::Event& event : sink.events) {
      EXPECT_GE(event.version, std::exchange(newest[event.key], event.version)) << "key " << event.key;
      EXPECT_TRUE(event.op != "r" || read.insert(event.key).second) << "read twice: " << event.key;
      compacted[event.key] = event.version;
      if (event.op == "d") compacted.erase(event.key);
    }
    EXPECT_EQ(compacted, database.rows_at(database.log.size()));
  }

  static constexpr std::size_t first_position = 30;
  Settings settings{.name = "p"};
  fake::DatabaseConnector source;
  fake::Database& database = source.database;
  fake::Store sink;
  std::stop_source stop;

 private:
  std::mutex mutex_;
  std::mt19937 random_;
  std::atomic<bool> source_reached_{false};
  const fake::Hazard& note_connect_ = source.on_connect = [this] { source_reached_ = true; };
};

template <typename Action>
Error error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return Failure("");
}

TEST(Pipeline, DeliversTheSnapshotAndThenEveryChange) {
  Rig rig(1);
  rig.run();
  rig.expect_exactly_once();
  EXPECT_EQ(rig.streamed_versions(), rig.logged_versions(Rig::first_position, rig.database.log.size()));
  EXPECT_EQ(rig.database.acknowledged, rig.database.log.size());

  const auto first_change =
      std::ranges::find_if(rig.sink.events, [](const auto& event) { return event.op != "r"; });
  EXPECT_TRUE(std::prev(first_change)->last_read);
  EXPECT_EQ(std::ranges::count_if(rig.sink.events, &fake::Event::last_read), 1);
}

TEST(Pipeline, KeepsItsPromisesThroughRandomOutages) {
  std::size_t opens = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Rig rig(seed);
    rig.database.hazard = rig.outage_one_time_in(40);
    rig.sink.hazard = rig.outage_one_time_in(30);
    rig.run();
    rig.expect_exactly_once();
    EXPECT_EQ(rig.torn_transactions(), 0);
    opens += rig.sink.opens;
  }
  EXPECT_GT(opens, 200);
}

TEST(Pipeline, SplitsATransactionThatOutlastsTheSinkAndStillDeliversItOnce) {
  std::size_t torn = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Rig rig(seed);
    rig.sink.uncommitted_max = Milliseconds(0);
    rig.database.hazard = rig.outage_one_time_in(40);
    rig.sink.hazard = rig.outage_one_time_in(30);
    rig.run();
    rig.expect_exactly_once();
    torn += rig.torn_transactions();
  }
  EXPECT_GT(torn, 40);
}

TEST(Pipeline, CommitsWholeTransactionsOnlyWhenStopped) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Rig rig(seed);
    rig.settings.snapshot.mode = SnapshotMode::never;
    rig.database.hazard = [&] {
      if (rig.roll(60) == 0) rig.stop.request_stop();
    };
    rig.run(false);
    const std::size_t stored = std::stoul(rig.sink.state->checkpoint.position->text);
    EXPECT_EQ(rig.streamed_versions(), rig.logged_versions(Rig::first_position - 1, stored));
    EXPECT_FALSE(rig.sink.state->checkpoint.split);
  }
}

TEST(Pipeline, GivesUpIfTheFirstConnectFails) {
  Rig rig(1);
  rig.source.on_connect = [] { throw Outage("refused"); };
  EXPECT_STREQ(error_of([&] { rig.run(); }).what(), "refused");
  EXPECT_EQ(rig.sink.opens, 1);
}

TEST(Pipeline, LeavesTheSinkToTheInstanceThatTookOver) {
  Rig rig(1);
  rig.sink.hazard = [&] {
    if (rig.sink.events.empty()) return;
    rig.sink.state->checkpoint.instance = "successor";
    throw Outage("fenced");
  };
  EXPECT_EQ(error_of([&] { rig.run(); }).kind(), ErrorKind::replaced);
  EXPECT_EQ(rig.sink.opens, 1);
}

TEST(Pipeline, StopsIfAnotherTransactionStandsWhereTheSplitOneWas) {
  Rig rig(1);
  rig.run();
  rig.database.log.push_back({{1, 9999}});
  rig.sink.state->checkpoint.split = {"other", 1};
  EXPECT_THAT(error_of([&] { rig.run(); }).fix(), HasSubstr("resync"));
  EXPECT_NE(rig.sink.events.back().version, 9999);
}

TEST(Pipeline, StopsBeforeItWritesARecordUnderAChangedKey) {
  Rig rig(1);
  rig.run();
  TableSchema rekeyed = *rig.database.table;
  rekeyed.key = {1};
  rig.database.table = std::make_shared<const TableSchema>(rekeyed);
  rig.database.log.push_back({{1, 9999}});
  EXPECT_THAT(error_of([&] { rig.run(); }).what(), HasSubstr("it was (id) and is now (version)"));
  EXPECT_NE(rig.sink.events.back().version, 9999);
}

}  // namespace
}  // namespace tailrace
