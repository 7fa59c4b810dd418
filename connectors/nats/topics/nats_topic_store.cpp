#include "nats/topics/nats_topic_store.h"

#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "nats/client/stream_reader.h"
#include "nats/state/stored_state.h"
#include "nats/stream/record_headers.h"
#include "state/state_codec.h"

namespace tailrace::nats {
namespace {

class NatsTopicStore final : public TopicStore {
 public:
  NatsTopicStore(const BrokerSettings& settings, const Layout& layout, std::stop_token stop)
      : settings_(settings), layout_(layout), stop_(std::move(stop)) {}

  std::set<std::string> names() override {
    const SubjectSet& taken = subjects(Clock::duration::zero());
    std::set<std::string> names;
    const auto add = [&](const auto& found) {
      for (const std::string& subject : found) {
        if (!layout_.is_own(subject)) names.insert(topic_of_subject(subject));
      }
    };
    add(taken.literals());
    if (taken.has_wildcards_beside(layout_.own)) add(stream()->held_subjects());
    return names;
  }

  TopicIds ids(const std::set<std::string>& topics) override {
    const SubjectSet& taken = subjects(Clock::duration::zero());
    TopicIds ids;
    for (const std::string& topic : topics) {
      if (taken.covers(subject_of_topic(topic))) ids.emplace(topic, "");
    }
    return ids;
  }

  bool is_compacted(const std::string& /*topic*/) override { return false; }
  void compact(const std::string& /*topic*/) override {}

  bool is_trimmed(const std::string& topic) override {
    const std::string subject = subject_of_topic(topic);
    std::optional<StoredMessage> oldest = stream()->first(subject);
    if (!oldest) {
      if (!was_written(topic)) return false;
      oldest = stream()->first(subject);  // Its first record may have come just now.
    }
    return !oldest || !oldest->header(first_record_header);
  }

  Offsets readable_ends(const std::string& topic) override {
    const std::string subject = subject_of_topic(topic);
    if (const std::optional<StoredMessage> last = stream()->last(subject)) return {last->sequence + 1};
    // The list of subjects can be long, and each of thousands of empty tables may ask.
    const bool exists = subjects(std::chrono::seconds(1)).covers(subject) ||
                        subjects(Clock::duration::zero()).covers(subject);
    return exists ? Offsets{0} : Offsets();
  }

  Offsets settled_ends(const std::string& topic) override { return readable_ends(topic); }

  void read(const std::string& topic, int /*partition*/, std::int64_t from, std::int64_t to,
            const Visitor& visit) override {
    if (to <= 0) return;
    const std::shared_ptr<Stream> held = stream();  // `visit` may make this store connect again.
    const std::string subject = subject_of_topic(topic);
    StreamReader reader(*held, subject, from);
    while (reader.position() < to) {
      const std::optional<StreamReader::Entry> entry = next_before(*held, reader, subject, to);
      if (!entry || entry->delivery.sequence >= to) return;
      RecordView record(entry->message);
      const std::optional<std::string_view> key = record.key();
      if (!key) continue;
      PastRecord past{.offset = entry->delivery.sequence, .key = *key, .value = record.value()};
      past.header = [&record](std::string_view name) { return record.header(name); };
      past.time_ms = record.time_ms(entry->delivery.time_ms);
      if (!visit(past)) return;
    }
  }

  int partition_of(std::string_view /*key*/, std::size_t /*partition_count*/) const override { return 0; }

  std::int64_t send(const Request& request) override {
    return stream()->append(layout_.new_request_subject(), encode_request(request)) + 1;
  }

  std::string requests_topic_id() override { return {}; }

  std::vector<Request> receive(std::int64_t& read) override {
    if (erased_before_ < read) stream()->erase_before(layout_.requests, read);
    erased_before_ = read;
    std::vector<Request> requests;
    std::int64_t end = read;
    while (const std::optional<StoredMessage> message = stream()->first(layout_.requests, end)) {
      end = message->sequence + 1;
      try {
        requests.push_back(decode_request(message->data));
      } catch (const Failure& failure) {
        log::error("a request is passed over: {}", failure.what());
      }
    }
    read = end;
    return requests;
  }

 private:
  const std::shared_ptr<Stream>& stream() {
    if (!stream_ || stream_->connection().is_lost())
      stream_ = std::make_shared<Stream>(settings_, layout_.stream, stop_);
    return stream_;
  }

  const SubjectSet& subjects(Clock::duration age_max) {
    if (!listed_at_ || Clock::now() - *listed_at_ >= age_max) {
      const std::optional<StreamInfo> info = stream()->info();
      subjects_ = info ? SubjectSet(info->settings.subjects) : SubjectSet();
      listed_at_ = Clock::now();
    }
    return subjects_;
  }

  bool was_written(const std::string& topic) {
    written_ = read_stored_state(*stream(), layout_, std::exchange(written_, {}));
    std::erase_if(written_.documents,
                  [](const auto& entry) { return !entry.first.starts_with(written_key_prefix); });
    return written_.documents.contains(written_key(topic));
  }

  // A consumer may be on a replica that lags, so only the leader can say that no message is left.
  static std::optional<StreamReader::Entry> next_before(Stream& stream, StreamReader& reader,
                                                        const std::string& subject, std::int64_t end) {
    constexpr int waits_max = 300;
    for (int waits = 0; waits < waits_max; ++waits) {
      if (std::optional<StreamReader::Entry> entry = reader.next(wait_slice)) return entry;
      const std::optional<StoredMessage> following = stream.first(subject, reader.position());
      if (!following || following->sequence >= end) return std::nullopt;
    }
    throw Outage(fmt::format("NATS does not deliver the messages of subject {}", subject),
                 "see the server's log");
  }

  const BrokerSettings& settings_;
  const Layout& layout_;
  std::stop_token stop_;
  std::shared_ptr<Stream> stream_;
  SubjectSet subjects_;
  std::optional<Clock::time_point> listed_at_;
  StoredState written_;  // With only the documents that say which topics were written.
  std::int64_t erased_before_ = 0;
};

}  // namespace

std::unique_ptr<TopicStore> open_topic_store(const BrokerSettings& settings, const Layout& layout,
                                             std::stop_token stop) {
  return std::make_unique<NatsTopicStore>(settings, layout, std::move(stop));
}

}  // namespace tailrace::nats
