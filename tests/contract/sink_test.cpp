// What the pipeline relies on in every sink: connector/sink.h and connector/topic_store.h.

#include <fmt/core.h>

#include <numeric>
#include <thread>

#include "contract/subjects.h"

namespace tailrace::contract {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string key_of(int number) {
  return fmt::format(R"({{"id":{}}})", number);
}

State state_at(const std::string& position) {
  State state;
  state.checkpoint = {.instance = "writer", .position = Position{position}};
  state.edit_tables()[{"s", "t"}] = {.id = "1", .key = {"id"}};
  return state;
}

class SinkContract : public testing::TestWithParam<Maker<SinkSubject>> {
 protected:
  // As a new process does, after the one before has ended.
  void restart() {
    sink.reset();
    connector.reset();
    connector = subject->new_connector();
    sink = connector->open({});
  }

  // Each number is a record's key and its value. A negative one is a tombstone for its opposite.
  Batch batch_of(const std::vector<int>& numbers) const {
    Batch batch;
    for (const int number : numbers) {
      const auto add = [&](const std::string& text) {
        const std::size_t offset = batch.bytes.size();
        batch.bytes.append(text);
        return batch.slice_from(offset);
      };
      const Slice key = add(key_of(std::abs(number)));
      batch.records.push_back({&topic, key, number < 0 ? Slice() : add(std::to_string(number))});
    }
    return batch;
  }

  void commit(const std::vector<int>& numbers, const State& state) {
    sink->write(batch_of(numbers));
    sink->commit(state);
  }

  const std::unique_ptr<SinkSubject> subject = GetParam().make();
  const Topic topic{subject->pipeline_name() + ".s.t"};
  std::shared_ptr<SinkConnector> connector;
  std::unique_ptr<Sink> sink;
};

TEST_P(SinkContract, StoresTheStateOfTheLastCommitForWritersAndReaders) {
  EXPECT_FALSE(subject->new_connector()->read_state({}));
  restart();
  EXPECT_FALSE(sink->stored_state());

  State state = state_at("1");
  state.edit_tables()[{"s", "gone"}] = {.id = "2"};
  state.edit_tables()[{"s", "kept"}] = {.id = "3"};
  commit({1}, state);
  state.edit_tables().erase({"s", "gone"});
  state.edit_tables().at({"s", "t"}).jobs.push_back({.id = "job", .after = {"7"}});
  commit({}, state);
  state.checkpoint.split = {"open", 2};
  commit({2}, state);

  const auto reader = subject->new_connector();
  EXPECT_TRUE(
      eventually([&] { return reader->read_state({}).value_or(State()).checkpoint == state.checkpoint; }));
  restart();
  EXPECT_EQ(sink->stored_state().value().checkpoint, state.checkpoint);
  EXPECT_EQ(sink->stored_state().value().tables(), state.tables());
  EXPECT_THAT(subject->consume(true), ElementsAre(1, 2));
}

TEST_P(SinkContract, ShowsNoRecordBeforeItsCommitAndNoneOfAWriterThatEnded) {
  restart();
  commit({1}, state_at("1"));
  EXPECT_THAT(subject->consume(true), ElementsAre(1));
  sink->write(batch_of({2, 3}));
  EXPECT_THAT(subject->consume(false), ElementsAre(1));

  restart();
  EXPECT_EQ(sink->stored_state().value().checkpoint.position, Position{"1"});
  commit({4}, state_at("2"));
  EXPECT_THAT(subject->consume(true), ElementsAre(1, 4));
}

TEST_P(SinkContract, TakesACommitOfAsManyRecordsAsItsLimitAllows) {
  restart();
  std::vector<int> numbers(std::min<std::size_t>(sink->commit_limit().records, 3000));
  std::iota(numbers.begin(), numbers.end(), 1);
  commit(numbers, state_at("1"));
  EXPECT_EQ(subject->consume(true), numbers);
}

// A broker fences the first writer, and a file refuses the second.
TEST_P(SinkContract, NeverHasTwoWriters) {
  restart();
  commit({1}, state_at("1"));
  sink->write(batch_of({2}));
  const auto rival_connector = subject->new_connector();
  std::unique_ptr<Sink> rival;
  try {
    rival = rival_connector->open({});
  } catch (const Failure&) {
    sink->commit(state_at("2"));
    EXPECT_THAT(subject->consume(true), ElementsAre(1, 2));
    return;
  }
  EXPECT_EQ(rival->stored_state().value().checkpoint.position, Position{"1"});
  EXPECT_THROW(sink->commit(state_at("2")), Fenced);
  rival->write(batch_of({3}));
  rival->commit(state_at("3"));
  EXPECT_THAT(subject->consume(true), ElementsAre(1, 3));
}

TEST_P(SinkContract, IsLiveFromAnInstancesAnnouncementUntilItsEnd) {
  const auto observer = subject->new_connector();
  EXPECT_FALSE(observer->is_live({}));
  restart();
  commit({}, state_at("1"));
  std::unique_ptr<Presence> presence = connector->announce("writer", {});
  EXPECT_TRUE(eventually([&] { return observer->is_live({}); }));

  int waits = 0;
  observer->await_vacancy(
      [&] {
        ++waits;
        presence.reset();
        sink.reset();
        connector.reset();
      },
      {});
  EXPECT_EQ(waits, 1);
  EXPECT_FALSE(observer->is_live({}));
}

TEST_P(SinkContract, ForgetsAStateThatIsDropped) {
  restart();
  commit({1}, state_at("1"));
  EXPECT_THAT(subject->consume(true), ElementsAre(1));
  sink.reset();
  connector->drop_state({});
  EXPECT_TRUE(eventually([&] { return !connector->read_state({}); }));
}

// For the sinks that have one.
class TopicStoreContract : public SinkContract {
 protected:
  TopicStoreContract() {
    restart();
    topics = connector->open_topics({});
  }

  // In the form that batch_of() takes, for each partition.
  std::vector<std::vector<int>> read(const Offsets& from, const Offsets& to) const {
    std::vector<std::vector<int>> partitions(to.size());
    topics->read_all(topic.name, from, to, [&](const PastRecord& record) {
      const int key = std::stoi(std::string(record.key.substr(record.key.find(':') + 1)));
      EXPECT_EQ(record.value.value_or(std::to_string(key)), std::to_string(key));
      partitions.at(record.partition).push_back(record.value ? key : -key);
      return true;
    });
    return partitions;
  }

  std::vector<std::vector<int>> partitioned(const std::vector<int>& numbers) const {
    std::vector<std::vector<int>> partitions(partitions_per_topic);
    for (const int number : numbers)
      partitions.at(topics->partition_of(key_of(std::abs(number)), partitions.size())).push_back(number);
    return partitions;
  }

  const int partitions_per_topic = subject->partition_count();
  std::unique_ptr<TopicStore> topics;
};

TEST_P(TopicStoreContract, KnowsATopicOnceItIsPrepared) {
  EXPECT_FALSE(topics->names().contains(topic.name));
  EXPECT_THAT(topics->readable_ends(topic.name), IsEmpty());
  sink->prepare(std::array{&topic});
  EXPECT_TRUE(eventually([&] { return topics->names().contains(topic.name); }));
  EXPECT_EQ(topics->settled_ends(topic.name), Offsets(partitions_per_topic, 0));
}

TEST_P(TopicStoreContract, HasNoIdForATopicThatWasDeleted) {
  commit({1}, state_at("1"));
  EXPECT_THAT(subject->consume(true), ElementsAre(1));
  EXPECT_TRUE(topics->ids({topic.name}).contains(topic.name));
  subject->delete_topic(topic.name);
  EXPECT_THAT(topics->ids({topic.name}), IsEmpty());
}

TEST_P(TopicStoreContract, KnowsThatATopicWasTrimmedAndReadsWhatIsLeft) {
  commit({1, 1}, state_at("1"));
  commit({-1}, state_at("2"));
  const Offsets end = topics->settled_ends(topic.name);
  EXPECT_FALSE(topics->is_trimmed(topic.name));
  subject->trim(topic.name, 2);
  EXPECT_TRUE(topics->is_trimmed(topic.name));
  EXPECT_EQ(read({}, end), partitioned({1, -1}));

  subject->trim(topic.name, 0);
  EXPECT_TRUE(topics->is_trimmed(topic.name));
  EXPECT_EQ(read({}, end), partitioned({}));
}

TEST_P(TopicStoreContract, GivesATopicThatIsMadeAgainAnotherId) {
  const std::set<std::string> names{topic.name, topic.name + ".absent"};
  EXPECT_THAT(topics->ids(names), IsEmpty());
  sink->prepare(std::array{&topic});
  const TopicIds first = topics->ids(names);
  EXPECT_THAT(first, ElementsAre(testing::Pair(topic.name, testing::Not(IsEmpty()))));
  if (partitions_per_topic > 1) subject->add_partition(topic.name);
  EXPECT_EQ(topics->ids(names), first);

  subject->delete_topic(topic.name);
  EXPECT_THAT(topics->ids(names), IsEmpty());
  EXPECT_THROW(sink->prepare(std::array{&topic}), Outage);
  EXPECT_TRUE(is_another_topic(first.at(topic.name), topics->ids(names).at(topic.name)));
}

TEST_P(TopicStoreContract, KeepsKeysInTheirPartitionsWhenTheTopicGrows) {
  const std::vector<int> keys{1, 2, 3, 4, 5, 6, 7, 8};
  State state = state_at("1");
  sink->write(batch_of(keys));
  sink->amend(state);
  sink->commit(state);
  const Offsets before = topics->settled_ends(topic.name);
  subject->add_partition(topic.name);
  topics.reset();
  restart();
  topics = connector->open_topics({});
  commit(keys, state);

  std::vector<std::vector<int>> expected = partitioned(keys);
  expected.emplace_back();
  EXPECT_EQ(read(before, topics->settled_ends(topic.name)), expected);
  EXPECT_EQ(sink->partition_pins()->count_for(topic.name, partitions_per_topic + 1), partitions_per_topic);
}

TEST_P(TopicStoreContract, CompactsATopicWhenAsked) {
  const Topic keyless{topic.name, false, false};
  EXPECT_FALSE(topics->is_compacted(topic.name));
  sink->prepare(std::array{&keyless});
  EXPECT_FALSE(topics->is_compacted(topic.name));
  topics->compact(topic.name);
  EXPECT_TRUE(eventually([&] { return topics->is_compacted(topic.name); }));
}

TEST_P(TopicStoreContract, ReadsEachCommitInOrderFromItsKeysPartitions) {
  const std::vector<int> first{1, 2, 3, 4, 5, 6, 7, 8, 1};
  const std::vector<int> second{8, -2, 9};
  commit(first, state_at("1"));
  const Offsets middle = topics->settled_ends(topic.name);
  commit(second, state_at("2"));
  const Offsets end = topics->settled_ends(topic.name);
  EXPECT_EQ(read({}, middle), partitioned(first));
  EXPECT_EQ(read(middle, end), partitioned(second));
}

TEST_P(TopicStoreContract, GoesOnFromARecordsOffsetAndStopsWhenTold) {
  commit({1, -1, 1}, state_at("1"));
  const int partition = topics->partition_of(key_of(1), partitions_per_topic);
  const std::int64_t end = topics->settled_ends(topic.name).at(partition);
  std::vector<bool> has_value;
  std::int64_t from = 0;
  for (int call = 0; call < 4; ++call) {
    topics->read(topic.name, partition, from, end, [&](const PastRecord& record) {
      has_value.push_back(record.value.has_value());
      from = record.offset + 1;
      return false;
    });
    EXPECT_EQ(std::ssize(has_value), std::min(call + 1, 3));
  }
  EXPECT_THAT(has_value, ElementsAre(true, false, true));
}

TEST_P(TopicStoreContract, StopsWhileMoreRecordsAreOnTheirWay) {
  Batch batch = batch_of({1, 1, 1, 1});
  const std::size_t offset = batch.bytes.size();
  batch.bytes.append(std::string(900'000, '1'));
  for (Record& record : std::span(batch.records).subspan(1)) record.value = batch.slice_from(offset);
  sink->write(batch);
  sink->commit(state_at("1"));
  const int partition = topics->partition_of(key_of(1), partitions_per_topic);
  const std::int64_t end = topics->settled_ends(topic.name).at(partition);
  for (int round = 0; round < 60; ++round) {
    int seen = 0;
    topics->read(topic.name, partition, 0, end, [&](const PastRecord&) {
      std::this_thread::sleep_for(std::chrono::microseconds(round * 50));
      return ++seen == 0;
    });
    ASSERT_EQ(seen, 1);
  }
}

TEST_P(TopicStoreContract, ShowsNeitherAnOpenTransactionNorAnAbortedOne) {
  commit({1}, state_at("1"));
  const Offsets committed = topics->settled_ends(topic.name);
  sink->write(batch_of({1, 2, 3, 4}));
  EXPECT_EQ(topics->readable_ends(topic.name), committed);
  const auto next_connector = subject->new_connector();
  const std::unique_ptr<Sink> next = next_connector->open({});
  next->write(batch_of({5}));
  next->commit(state_at("2"));
  EXPECT_EQ(read({}, topics->settled_ends(topic.name)), partitioned({1, 5}));
}

TEST_P(TopicStoreContract, GivesRequestsInOrderAndAgainToWhoeverHasNotCommittedThem) {
  const Request backfill{Request::Kind::backfill, "a", {{"s", "t"}}, "id >= 1"};
  const Request repair{Request::Kind::repair, "b", {{"s", "t"}, {"s", "u"}}};
  const std::int64_t after_first = topics->send(backfill);
  const std::int64_t after_second = topics->send(repair);
  std::int64_t read = 0;
  EXPECT_THAT(topics->receive(read), ElementsAre(backfill, repair));
  EXPECT_GE(read, after_second);

  const std::unique_ptr<TopicStore> after_crash = connector->open_topics({});
  read = after_first;
  EXPECT_THAT(after_crash->receive(read), ElementsAre(repair));
  EXPECT_THAT(after_crash->receive(read), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, SinkContract, testing::ValuesIn(sinks_under_test()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, TopicStoreContract, testing::ValuesIn(sinks_under_test()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tailrace::contract
