#include <librdkafka/rdkafka.h>

#include <array>
#include <map>
#include <memory>
#include <sstream>
#include <thread>
#include <vector>

#include "ceiling.h"

namespace ceiling {
namespace {

constexpr int timeout_ms = 60'000;

void expect_no(const rd_kafka_error_t* error) {
  if (error != nullptr) expect(false, rd_kafka_error_string(error));
}

rd_kafka_t* new_producer(const std::string& brokers) {
  const std::map<std::string, std::string> properties{{"bootstrap.servers", brokers},
                                                      {"transactional.id", "ceiling"},
                                                      {"compression.type", "lz4"},
                                                      {"linger.ms", "500"},
                                                      {"batch.size", "1000000"},
                                                      {"socket.nagle.disable", "true"},
                                                      {"delivery.report.only.error", "true"}};
  std::array<char, 512> error{};
  rd_kafka_conf_t* const conf = rd_kafka_conf_new();
  for (const auto& [name, value] : properties) {
    const auto result = rd_kafka_conf_set(conf, name.c_str(), value.c_str(), error.data(), error.size());
    expect(result == RD_KAFKA_CONF_OK, error.data());
  }
  rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR);
  rd_kafka_t* const producer = rd_kafka_new(RD_KAFKA_PRODUCER, conf, error.data(), error.size());
  expect(producer != nullptr, error.data());
  return producer;
}

}  // namespace

// The records are not copied.
Clock::duration produce(Arguments brokers_topics_file_count_step) {
  std::vector<std::string> lines = read_records(brokers_topics_file_count_step[2]);
  const std::size_t count = std::stoull(brokers_topics_file_count_step[3]);
  const std::size_t step = std::stoull(brokers_topics_file_count_step[4]);

  const std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)> producer(
      new_producer(brokers_topics_file_count_step[0]), rd_kafka_destroy);
  // With this answer in its cache, librdkafka need not ask about each topic.
  const rd_kafka_metadata_t* metadata = nullptr;
  expect(rd_kafka_metadata(producer.get(), 1, nullptr, &metadata, timeout_ms) == 0, "no metadata came");
  rd_kafka_metadata_destroy(metadata);
  std::vector<std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)>> topics;
  std::istringstream names(brokers_topics_file_count_step[1]);
  for (std::string name; std::getline(names, name, ',');)
    topics.emplace_back(rd_kafka_topic_new(producer.get(), name.c_str(), nullptr), rd_kafka_topic_destroy);
  expect_no(rd_kafka_init_transactions(producer.get(), timeout_ms));

  constexpr std::size_t transaction_records = 100'000;
  const auto begun = Clock::now();
  for (std::size_t sent = 0; sent < count;) {
    expect_no(rd_kafka_begin_transaction(producer.get()));
    for (const std::size_t end = std::min(count, sent + transaction_records); sent < end; ++sent) {
      const std::string& key = lines[sent * 2 % lines.size()];
      std::string& value = lines[sent * 2 % lines.size() + 1];
      rd_kafka_topic_t* const topic = topics[sent / step % topics.size()].get();
      while (rd_kafka_produce(topic, 0, 0, value.data(), value.size(), key.data(), key.size(), nullptr) !=
             0) {
        expect(rd_kafka_last_error() == RD_KAFKA_RESP_ERR__QUEUE_FULL,
               rd_kafka_err2str(rd_kafka_last_error()));
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    }
    expect_no(rd_kafka_commit_transaction(producer.get(), timeout_ms));
    // A transaction that began at once could be refused, and then wait for 20 ms.
    if (sent < count) std::this_thread::sleep_for(std::chrono::milliseconds(4));
  }
  return Clock::now() - begun;
}

}  // namespace ceiling
