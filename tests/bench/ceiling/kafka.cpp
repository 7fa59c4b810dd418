#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>
#include <memory>
#include <sstream>
#include <thread>
#include <vector>

#include "ceiling.h"

namespace ceiling {
namespace {

using Client = std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)>;
using Topic = std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)>;
using Properties = std::map<std::string, std::string>;

constexpr int timeout_ms = 60'000;

void expect_no(const rd_kafka_error_t* error) {
  if (error != nullptr) expect(false, rd_kafka_error_string(error));
}

Client new_client(rd_kafka_type_t type, const std::string& brokers, Properties properties) {
  properties.insert({{"bootstrap.servers", brokers}, {"socket.nagle.disable", "true"}});
  std::array<char, 512> error{};
  rd_kafka_conf_t* const conf = rd_kafka_conf_new();
  for (const auto& [name, value] : properties) {
    const auto result = rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size());
    expect(result == RD_KAFKA_CONF_OK, error.data());
  }
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR);
  Client client(rd_kafka_new(type, conf, error.data(), error.size()), rd_kafka_destroy);
  expect(client != nullptr, error.data());
  // With this answer in its cache, librdkafka need not ask about each topic.
  const rd_kafka_metadata_t* metadata = nullptr;
  expect(rd_kafka_metadata(client.get(), 1, nullptr, &metadata, timeout_ms) == 0, "no metadata came");
  rd_kafka_metadata_destroy(metadata);
  return client;
}

Client new_producer(const std::string& brokers) {
  Client producer = new_client(RD_KAFKA_PRODUCER, brokers,
                               {{"transactional.id", "ceiling"},
                                {"compression.type", "lz4"},
                                {"linger.ms", "500"},
                                {"batch.size", "1000000"},
                                {"delivery.report.only.error", "true"}});
  expect_no(rd_kafka_init_transactions(producer.get(), timeout_ms));
  return producer;
}

std::vector<Topic> topics_of(const Client& client, const std::string& list) {
  std::vector<Topic> topics;
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');)
    topics.emplace_back(rd_kafka_topic_new(client.get(), name.c_str(), nullptr), rd_kafka_topic_destroy);
  return topics;
}

// The value is not copied. An empty one makes a tombstone.
void send(const Topic& topic, const std::string& key, std::string& value) {
  char* const data = value.empty() ? nullptr : value.data();
  while (rd_kafka_produce(topic.get(), 0, 0, data, value.size(), key.data(), key.size(), nullptr) != 0) {
    expect(rd_kafka_last_error() == RD_KAFKA_RESP_ERR__QUEUE_FULL, rd_kafka_err2str(rd_kafka_last_error()));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

Clock::duration produce(Arguments brokers_topics_file_count_step) {
  std::vector<std::string> lines = read_records(brokers_topics_file_count_step[2]);
  const std::size_t count = std::stoull(brokers_topics_file_count_step[3]);
  const std::size_t step = std::stoull(brokers_topics_file_count_step[4]);
  const Client producer = new_producer(brokers_topics_file_count_step[0]);
  const std::vector<Topic> topics = topics_of(producer, brokers_topics_file_count_step[1]);

  constexpr std::size_t transaction_records = 100'000;
  const auto begun = Clock::now();
  for (std::size_t sent = 0; sent < count;) {
    expect_no(rd_kafka_begin_transaction(producer.get()));
    for (const std::size_t end = std::min(count, sent + transaction_records); sent < end; ++sent) {
      const std::size_t line = sent * 2 % lines.size();
      send(topics[sent / step % topics.size()], lines[line], lines[line + 1]);
    }
    expect_no(rd_kafka_commit_transaction(producer.get(), timeout_ms));
    // A transaction that began at once could be refused, and then wait for 20 ms.
    if (sent < count) std::this_thread::sleep_for(std::chrono::milliseconds(4));
  }
  return Clock::now() - begun;
}

Clock::duration tick(Arguments brokers_topics_count_gap_pause) {
  using std::chrono::microseconds;
  const microseconds gap(std::stoll(brokers_topics_count_gap_pause[3]));
  const microseconds pause(std::stoll(brokers_topics_count_gap_pause[4]));
  std::string value(300, 'v');
  const Client producer = new_producer(brokers_topics_count_gap_pause[0]);
  const std::vector<Topic> topics = topics_of(producer, brokers_topics_count_gap_pause[1]);

  const std::clock_t cpu_before = std::clock();
  auto due = std::chrono::time_point_cast<microseconds>(Clock::now());
  for (const auto end = due + gap * std::stoll(brokers_topics_count_gap_pause[2]); due < end;) {
    std::this_thread::sleep_until(std::max<Clock::time_point>(due, Clock::now() + pause));
    expect_no(rd_kafka_begin_transaction(producer.get()));
    for (; due < end && due <= Clock::now(); due += gap)
      send(topics.at(0), "{\"id\":" + std::to_string(due.time_since_epoch().count()) + "}", value);
    send(topics.at(1), "checkpoint", value);
    expect_no(rd_kafka_commit_transaction(producer.get(), timeout_ms));
  }
  return std::chrono::duration<std::clock_t, std::ratio<1, CLOCKS_PER_SEC>>(std::clock() - cpu_before);
}

Clock::duration consume(Arguments brokers_topic_count) {
  const Client consumer = new_client(RD_KAFKA_CONSUMER, brokers_topic_count[0],
                                     {{"check.crcs", "true"}, {"fetch.queue.backoff.ms", "5"}});
  const std::vector<Topic> topics = topics_of(consumer, brokers_topic_count[1]);
  rd_kafka_topic_t* const topic = topics.at(0).get();

  const auto begun = Clock::now();
  expect(rd_kafka_consume_start(topic, 0, RD_KAFKA_OFFSET_BEGINNING) == 0, "the topic cannot be read");
  std::array<rd_kafka_message_t*, 128> batch{};
  for (std::size_t left = std::stoull(brokers_topic_count[2]); left > 0;) {
    const ssize_t count =
        rd_kafka_consume_batch(topic, 0, timeout_ms, batch.data(), std::min(batch.size(), left));
    expect(count > 0, "the topic has too few records");
    for (rd_kafka_message_t* message : std::span(batch).first(static_cast<std::size_t>(count))) {
      expect(message->err == RD_KAFKA_RESP_ERR_NO_ERROR, "a record could not be read");
      rd_kafka_message_destroy(message);
      --left;
    }
  }
  const Clock::duration time = Clock::now() - begun;
  rd_kafka_consume_stop(topic, 0);
  return time;
}

}  // namespace ceiling
