#include "nats/sink/nats_sink.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/failpoint.h"
#include "base/thread.h"
#include "connector/overlapping_sink.h"
#include "nats/sink/batch_writer.h"
#include "nats/sink/trimmer.h"
#include "nats/state/state_writer.h"
#include "nats/stream/preflight.h"
#include "nats/stream/record_headers.h"

namespace tailrace::nats {
namespace {

RecordLimit limit_of(Stream& stream, const std::optional<StreamInfo>& info) {
  const std::size_t payload = stream.connection().payload_bytes_max();
  if (info && info->max_message_bytes > 0 && std::cmp_less(info->max_message_bytes, payload))
    return record_limit_within(info->max_message_bytes, "max_msg_size of NATS stream " + stream.name());
  return record_limit_within(payload, "max_payload in the NATS server's configuration");
}

// For the messages of the state, and of a batch's copy.
std::size_t piece_bytes_within(const RecordLimit& limit) {
  return std::clamp(limit.bytes, framing_bytes_max, std::size_t{256} << 10U);
}

StreamInfo ready_stream(Stream& stream, const Layout& layout, const BrokerSettings& settings) {
  StreamInfo info = ensure_stream(stream, layout, settings);
  if (settings.max_age_s) trim_without_writing(stream, layout, *settings.max_age_s);
  return info;
}

class NatsSink final : public OverlappingSink {
 public:
  NatsSink(const BrokerSettings& settings, const Layout& layout, SinkMemory& memory,
           const std::stop_token& stop)
      : settings_(settings),
        layout_(layout),
        stop_(stop),
        records_max_(memory.batch_size_max - 1),
        stream_(settings, layout.stream, stop),
        info_(ready_stream(stream_, layout, settings)),
        subjects_(info_.settings.subjects),
        piece_bytes_max_(piece_bytes_within(limit_of(stream_, info_))),
        batches_(stream_, layout, info_, piece_bytes_max_, memory),
        trimmer_(stream_, layout, settings.max_age_s),
        limit_(limit_of(stream_, info_)) {
    StoredState stored = read_stored_state(stream_, layout);
    if (batches_.mend_torn_batch(stored.sequence, subjects_)) stored = read_stored_state(stream_, layout);
    stored_ = stored.decode(layout.stream);
    state_.emplace(stream_, layout, std::move(stored), stored_, piece_bytes_max_);
    state_->erase_leftovers(batches_.fence_sequence());
  }

  std::optional<State> stored_state() override { return stored_; }

  void prepare(std::span<const Topic* const> topics) override {
    for (const std::string& topic : ensure_topics(stream_, topics, info_)) {
      state_->forget_records(topic);
      written_.clear();
    }
    subjects_ = SubjectSet(info_.settings.subjects);
  }

  void write(const Batch& batch) override {
    if (TAILRACE_SABOTAGE("nats.drop-records")) return;
    check_stop(stop_);
    for (const Record& record : batch.records) {
      headers_.clear();
      auto found = written_.find(record.topic);
      if (found == written_.end()) {
        std::string subject = subject_of_topic(record.topic->name);
        if (!subjects_.covers(subject) || layout_.is_own(subject)) prepare({&record.topic, 1});
        if (state_->note_record(record.topic->name)) headers_.add(first_record_header, "true");
        found = written_.emplace(record.topic, std::move(subject)).first;
      }
      add_record_headers(record, batch, headers_);
      batches_.add(found->second, batch.view(record.value).value_or(""), headers_);
    }
  }

  void send_commit(const State& state) override { batches_.send_commit(state_->checkpoint_for(state)); }

  void await_commit() override {
    const std::int64_t sequence = batches_.await_commit();
    if (!std::exchange(has_committed_, true)) stream_.erase_soon(batches_.fence_sequence());
    state_->committed(sequence);
    trimmer_.after_commit(*state_);
  }

  // The server drops a batch that has been silent for 10 s.
  std::optional<Milliseconds> uncommitted_max() const override { return Milliseconds(4000); }

  // The server holds a batch in memory for its commit.
  CommitLimit commit_limit() const override { return {records_max_, std::size_t{8} << 20U}; }

  RecordLimit record_limit(const Topic& /*topic*/, Clock::duration age_max) override {
    const Lock lock(mutex_);
    if (Clock::now() - measured_at_ > age_max) {
      // A server tells its max_payload only to a new connection.
      Stream stream(settings_, layout_.stream, stop_);
      limit_ = limit_of(stream, stream.info());
      measured_at_ = Clock::now();
    }
    return limit_;
  }

 private:
  const BrokerSettings& settings_;
  const Layout& layout_;
  const std::stop_token stop_;
  const std::size_t records_max_;
  Stream stream_;
  StreamInfo info_;
  SubjectSet subjects_;
  const std::size_t piece_bytes_max_;
  BatchWriter batches_;
  Trimmer trimmer_;
  std::optional<State> stored_;
  std::optional<StateWriter> state_;
  bool has_committed_ = false;
  // The subjects of the topics that it has given a record.
  std::unordered_map<const Topic*, std::string> written_;
  Headers headers_;

  Mutex mutex_;
  RecordLimit limit_ GUARDED_BY(mutex_);
  Clock::time_point measured_at_ GUARDED_BY(mutex_) = Clock::now();
};

}  // namespace

std::unique_ptr<Sink> open_sink(const BrokerSettings& settings, const Layout& layout, SinkMemory& memory,
                                const std::stop_token& stop) {
  return std::make_unique<NatsSink>(settings, layout, memory, stop);
}

}  // namespace tailrace::nats
