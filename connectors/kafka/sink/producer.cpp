#include "kafka/sink/producer.h"

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/failpoint.h"
#include "base/log.h"
#include "base/text.h"
#include "kafka/auth/acl.h"
#include "kafka/client/admin.h"
#include "kafka/client/errors.h"

namespace tailrace::kafka {
namespace {

constexpr int transaction_call_timeout_ms = 500;
constexpr int flush_timeout_ms = 50;
// librdkafka takes about a millisecond from one request for a partition to the next.
constexpr Milliseconds request_gap_max{3};

const Properties producer_defaults{
    {"compression.type", "lz4"},
    // This adds no latency, since a commit sends all that is queued. With a short one, librdkafka spins while
    // records that are due wait for a free request. It must be below any transaction.timeout.ms.
    {"linger.ms", "500"},
    {"batch.size", "1000000"},
    {"batch.num.messages", "4000"},
    {"queue.buffering.max.messages", "16000"},
    {"queue.buffering.max.kbytes", "16384"},
    // Higher than the brokers' default, so that the topic's own limit is the one that counts.
    {"message.max.bytes", "16777216"},
    {"transaction.timeout.ms", "600000"},
};

Properties fixed_properties(const std::string& transactional_id, std::size_t batch_bytes) {
  Properties fixed{{"transactional.id", transactional_id},
                   {"partitioner", "murmur2_random"},
                   {"delivery.report.only.error", "true"}};
  if (batch_bytes > 0) fixed["batch.size"] = std::to_string(batch_bytes);
  return fixed;
}

// With no key there is no reason to spread records, and one partition keeps their order.
int partition_for(const Record& record) {
  if (record.partition >= 0) return record.partition;
  return record.key.is_null() ? 0 : RD_KAFKA_PARTITION_UA;
}

rd_kafka_message_t message_of(std::optional<std::string_view> key, std::optional<std::string_view> value) {
  rd_kafka_message_t message{};
  if (key) {
    message.key = const_cast<char*>(key->data());
    message.key_len = key->size();
  }
  if (value) {
    message.payload = const_cast<char*>(value->data());
    message.len = value->size();
  }
  return message;
}

[[noreturn]] void throw_undelivered(rd_kafka_resp_err_t code, std::string_view topic,
                                    const rd_kafka_message_t& message) {
  if (code != RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
    throw_error(code, fmt::format("write to topic {}", topic));
  constexpr std::size_t key_bytes_shown = 400;
  const std::string_view key(static_cast<const char*>(message.key),
                             std::min(message.key_len, key_bytes_shown));
  throw_error(code,
              fmt::format("write a record of {} with key {} to topic {}",
                          describe_bytes(message.len + message.key_len), key.empty() ? "null" : key, topic));
}

}  // namespace

// Throws Outage once the brokers have taken nothing for 20 s. That ends the attempt and closes the source's
// connection, which would otherwise keep the database from shutting down.
class Producer::StallGuard {
 public:
  explicit StallGuard(Client& client) : client_(client) {}

  void moved() { queued_ = -1; }
  Clock::duration standstill() const { return Clock::now() - moved_at_; }

  void check(std::string_view doing) {
    constexpr std::chrono::seconds stall_max{20};
    check_stop(client_.stop());
    const int queued = rd_kafka_outq_len(client_.get());
    if (std::exchange(queued_, queued) != queued) moved_at_ = Clock::now();
    if (Clock::now() - moved_at_ > stall_max)
      throw_error(RD_KAFKA_RESP_ERR__TIMED_OUT, doing, client_.last_failure());
  }

 private:
  Client& client_;
  int queued_ = -1;
  Clock::time_point moved_at_;
};

Producer::Producer(const SinkSettings& settings, const std::string& transactional_id, std::size_t batch_bytes,
                   std::stop_token stop)
    : settings_(settings),
      client_(RD_KAFKA_PRODUCER, settings, producer_defaults, fixed_properties(transactional_id, batch_bytes),
              std::move(stop)),
      transaction_timeout_(std::stoll(client_.property("transaction.timeout.ms"))) {
  // Connect first. Without a connection, librdkafka looks for the coordinator only after half a second.
  client_.fetch_metadata();
  resume_until_done("begin transactions", rd_kafka_init_transactions);
}

Producer::~Producer() {
  // Abort the open transaction. Consumers would otherwise wait for the next start, or for its timeout.
  constexpr int abort_timeout_ms = 1000;
  if (!in_transaction_) return;
  rd_kafka_purge(client_.get(), RD_KAFKA_PURGE_F_QUEUE);
  const auto deadline = Clock::now() + Milliseconds(abort_timeout_ms);
  do {
    while (client_.next_reports()) {
    }
  } while (rd_kafka_flush(client_.get(), 10) != RD_KAFKA_RESP_ERR_NO_ERROR && Clock::now() < deadline);
  if (rd_kafka_error_t* error = rd_kafka_abort_transaction(client_.get(), abort_timeout_ms)) {
    rd_kafka_error_destroy(error);
  }
}

void Producer::warm_up(const std::vector<std::string>& topics) {
  // For each new handle that its cache cannot fill, librdkafka asks about all such topics again, and searches
  // its list of handles for each in the answer. Older releases do not cache this answer, so they need the
  // second.
  if (topics.size() > 1) client_.fetch_metadata();
  for (const std::string& topic : topics) client_.topic(topic);
  client_.fetch_metadata();
}

void Producer::begin() {
  if (in_transaction_) return;
  std::this_thread::sleep_until(committed_at_ + client_.traffic().pause());
  throw_if_error(rd_kafka_begin_transaction(client_.get()), "begin a transaction");
  in_transaction_ = true;
}

void Producer::send(const Batch& batch) {
  // With more records than this, a full batch is waiting already, and further ones would only take memory.
  constexpr Milliseconds patience{25};  // It outlasts the back-off after a refused transaction.
  if (given_.overflows) await_full_batches(given_.partitions * batch_records_, patience);
  for (std::span<const Record> rest = batch.records; !rest.empty();) {
    begin();
    const Record& first = rest.front();
    const auto run_end = std::ranges::find_if(rest, [&](const Record& record) {
      return record.topic != first.topic || record.header_count > 0 ||
             partition_for(record) != partition_for(first);
    });
    const auto length = static_cast<std::size_t>(run_end - rest.begin());
    if (length == 0) {
      send_with_headers(batch, first);
    } else {
      send_run(batch, rest.first(length));
    }
    const std::span<const Record> sent = rest.first(std::max<std::size_t>(length, 1));
    note_given(sent);
    rest = rest.subspan(sent.size());
  }
}

void Producer::note_given(std::span<const Record> records) {
  if (given_.room.empty()) given_.since = Clock::now();
  const Topic* const topic = records.front().topic;
  const auto [room, is_new] = given_.room.try_emplace(topic);
  if (is_new) {
    const auto partitions = static_cast<std::size_t>(client_.pinned_count(topic->name).value_or(1));
    given_.partitions += partitions;
    room->second = static_cast<std::int64_t>(partitions * batch_bytes_);
  }
  // A record counts as at least its share of a batch that is full by number.
  const std::size_t bytes_min = batch_bytes_ / batch_records_;
  for (const Record& record : records)
    room->second -= static_cast<std::int64_t>(std::max(record.key.size + record.value.size, bytes_min));
  if (room->second < 0) given_.overflows = true;
}

// Full batches leave by themselves, one round trip after another for each partition. A flush is no way to
// wait for them, since librdkafka spins while records that are due wait for their partition's turn.
void Producer::await_full_batches(std::size_t records_left, Clock::duration standstill_max) {
  for (StallGuard guard(client_); std::cmp_greater(rd_kafka_outq_len(client_.get()), records_left);) {
    const auto now = Clock::now();
    if (now - std::max(client_.traffic().busy_at(now), given_.since) > standstill_max) return;
    std::this_thread::sleep_for(Milliseconds(1));
    check_reports();
    guard.check("write");
    if (guard.standstill() > Milliseconds(flush_timeout_ms)) on_wait_();
  }
}

void Producer::send(const std::string& topic, std::string_view key, std::optional<std::string_view> value) {
  begin();
  rd_kafka_message_t message = message_of(key, value);
  send_messages(topic, 0, {&message, 1});
}

void Producer::send_run(const Batch& batch, std::span<const Record> records) {
  // Given one partition's records together, librdkafka does less for each, and they lie together in the heap,
  // which they also leave together.
  const std::string& topic = records.front().topic->name;
  const int common = partition_for(records.front());
  const int count = common == RD_KAFKA_PARTITION_UA ? client_.pinned_count(topic).value_or(0) : 0;
  std::map<int, std::vector<rd_kafka_message_t>> by_partition;
  for (const Record& record : records) {
    const std::optional<std::string_view> key = batch.view(record.key);
    int partition = common;
    if (key && count > 0) partition = count == 1 ? 0 : partition_of_key(*key, count);
    by_partition[partition].push_back(message_of(key, batch.view(record.value)));
  }
  for (auto& [partition, messages] : by_partition) send_messages(topic, partition, messages);
}

void Producer::send_messages(const std::string& topic, int partition,
                             std::span<rd_kafka_message_t> messages) {
  rd_kafka_topic_t* const handle = client_.topic(topic);
  for (StallGuard guard(client_);;) {
    const auto sent = static_cast<std::size_t>(rd_kafka_produce_batch(
        handle, partition, RD_KAFKA_MSG_F_COPY, messages.data(), static_cast<int>(messages.size())));
    if (sent == messages.size()) return;
    const auto failed = std::ranges::find_if(messages, [](const auto& message) { return message.err != 0; });
    wait_for_room(failed->err, topic, *failed, guard);
    require(messages.begin() + static_cast<std::ptrdiff_t>(sent) == failed,
            "a full queue refuses all the rest of a batch");
    messages = messages.subspan(sent);
    if (sent > 0) guard.moved();
  }
}

void Producer::send_with_headers(const Batch& batch, const Record& record) {
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(rd_kafka_headers_new(record.header_count));
  for (const Header& header : std::span(batch.headers).subspan(record.first_header, record.header_count)) {
    const std::string_view value =
        batch.view(header.value).value_or(std::string_view());  // Null has no data.
    rd_kafka_header_add(headers.get(), header.name.data(), static_cast<ssize_t>(header.name.size()),
                        value.data(), static_cast<ssize_t>(value.size()));
  }
  const rd_kafka_message_t message = message_of(batch.view(record.key), batch.view(record.value));
  rd_kafka_topic_t* const handle = client_.topic(record.topic->name);
  for (StallGuard guard(client_);;) {
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        client_.get(), RD_KAFKA_VTYPE_RKT, handle, RD_KAFKA_VTYPE_PARTITION, partition_for(record),
        RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY, message.key, message.key_len,
        RD_KAFKA_VTYPE_VALUE, message.payload, message.len, RD_KAFKA_VTYPE_HEADERS, headers.get(),
        RD_KAFKA_VTYPE_TIMESTAMP, record.time_ms, RD_KAFKA_VTYPE_END);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) break;
    wait_for_room(code, record.topic->name, message, guard);
  }
  std::ignore = headers.release();  // The message owns them now.
}

void Producer::wait_for_room(rd_kafka_resp_err_t code, const std::string& topic,
                             const rd_kafka_message_t& message, StallGuard& guard) {
  check_reports();
  client_.check_write_access(topic, code);
  if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
    check_transaction_access(transaction_error());
    throw_undelivered(code, topic, message);
  }
  if (message.len > number("queue.buffering.max.kbytes") * 1024) {
    throw_undelivered(RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, topic, message);
  }
  guard.check("write");
  if (given_.overflows) {
    const auto queued = static_cast<std::size_t>(rd_kafka_outq_len(client_.get()));
    await_full_batches(std::max<std::size_t>(queued, 1) - 1, request_gap_max);
    if (std::cmp_less(rd_kafka_outq_len(client_.get()), queued) || queued == 0) return;
  }
  // Records for many partitions may fill the queue before any batch is full, so have them sent now.
  if (rd_kafka_flush(client_.get(), flush_timeout_ms) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    given_ = {};
  } else {
    on_wait_();
  }
}

void Producer::commit() {
  if (!in_transaction_) return;
  if (given_.overflows) await_full_batches(0, request_gap_max);
  given_ = {};
  const int requests_before = client_.traffic().end_transaction_requests();
  committing_ = true;
  resume_until_done("commit", rd_kafka_commit_transaction);
  in_transaction_ = committing_ = false;
  committed_at_ = Clock::now();
  check_reports();
  // If the commit was sent twice, one copy may still be on its way. librdkafka keeps its epoch from one
  // transaction to the next, so that copy could commit a part of the next one. Start again with a new
  // producer, which has a new epoch.
  if (client_.traffic().end_transaction_requests() - requests_before > 1 &&
      !TAILRACE_SABOTAGE("kafka.trust-resent-commit")) {
    throw Outage("Kafka: a commit had to be sent twice");
  }
}

void Producer::resume_until_done(std::string_view doing, rd_kafka_error_t* (*call)(rd_kafka_t*, int)) {
  for (StallGuard guard(client_);;) {
    Owned<rd_kafka_error_t, rd_kafka_error_destroy> error(call(client_.get(), transaction_call_timeout_ms));
    if (!error) return;
    check_reports();  // A failed record says more than the failed commit.
    if (rd_kafka_error_is_retriable(error.get()) == 0) {
      check_transaction_access(rd_kafka_error_code(error.get()));
      throw_if_error(error.release(), doing);
    }
    guard.check(doing);
    on_wait_();
  }
}

void Producer::check_reports() {
  while (const Event event = client_.next_reports()) {
    // Every record of a refused request is reported. Those at fault have the broker's code, which is
    // positive, and the others one of librdkafka's. Among equals, the largest is the likely cause.
    const auto blame = [](const rd_kafka_message_t& message) {
      return std::pair(message.err > 0, message.len);
    };
    const rd_kafka_message_t* culprit = nullptr;
    while (const rd_kafka_message_t* message = rd_kafka_event_message_next(event.get())) {
      if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR &&
          (culprit == nullptr || blame(*message) > blame(*culprit)))
        culprit = message;
    }
    if (!culprit) continue;
    client_.check_write_access(rd_kafka_topic_name(culprit->rkt), culprit->err);
    check_transaction_access(transaction_error());
    throw_undelivered(culprit->err, rd_kafka_topic_name(culprit->rkt), *culprit);
  }
  client_.check_write_access();
}

rd_kafka_resp_err_t Producer::transaction_error() {
  if (!in_transaction_) return RD_KAFKA_RESP_ERR_NO_ERROR;
  // librdkafka has no getter for it, but each call on a broken transaction returns it and does nothing else.
  // While a commit is unfinished, only that call is allowed. It cannot succeed once a record has failed.
  const Owned<rd_kafka_error_t, rd_kafka_error_destroy> error(
      committing_ ? rd_kafka_commit_transaction(client_.get(), transaction_call_timeout_ms)
                  : rd_kafka_begin_transaction(client_.get()));
  return rd_kafka_error_code(error.get());
}

void Producer::check_transaction_access(rd_kafka_resp_err_t code) {
  if (code != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) return;
  // That error does not name the topic.
  if (const auto topic = Admin(settings_, client_.stop()).first_unwritable(client_.topic_names()))
    throw missing_acl_error({{"Write"}, *topic}, client_.login());
  throw_error(code, "add a topic to the transaction");
}

}  // namespace tailrace::kafka
