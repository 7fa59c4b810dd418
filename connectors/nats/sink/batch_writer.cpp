#include "nats/sink/batch_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/failpoint.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "connector/sink.h"

namespace tailrace::nats {
namespace {

constexpr const char* batch_id_header = "Nats-Batch-Id";
constexpr const char* batch_place_header = "Nats-Batch-Sequence";
constexpr std::string_view batch_id_prefix = "tailrace-";
constexpr Milliseconds commit_timeout{20'000};

bool is_unexpected_sequence(const Refusal& refusal) {
  return refusal.code == code::wrong_last_sequence || refusal.code == code::last_sequence_in_flux;
}

// Where a stored record was in the batch that first had it.
struct Origin {
  std::string batch_id;
  std::int64_t place = 0;  // From 1.
};

// The rest of a torn batch may be torn too. So its id is the first batch's, the number of records before it,
// and a random part, since the server still holds the batches that failed.
std::string id_of_rest(const Origin& last_stored) {
  return fmt::format("{}-{}-{}", last_stored.batch_id, last_stored.place, random_id());
}

std::optional<Origin> origin_of(const StoredMessage& message) {
  const std::vector<std::string_view> id = split_trimmed(message.header(batch_id_header).value_or(""), '-');
  const auto before = parse_integer<std::uint32_t>(id.size() > 2 ? id[2] : "0");
  const auto place = parse_integer<std::uint32_t>(message.header(batch_place_header).value_or(""));
  if (id.size() < 2 || !from_hex(id[1]) || !before || !place) return std::nullopt;
  return Origin{fmt::format("{}{}", batch_id_prefix, id[1]), std::int64_t{*before} + *place};
}

}  // namespace

BatchWriter::BatchWriter(Stream& stream, const Layout& layout, const StreamInfo& info,
                         std::size_t piece_bytes_max, SinkMemory& memory)
    : stream_(stream),
      layout_(layout),
      memory_(memory),
      is_replicated_(info.replicas > 1),
      piece_bytes_max_(piece_bytes_max),
      answers_(stream.connection()) {
  fence();
}

// The first fence expects nothing, so that a busy writer cannot outrun it. But a cluster checks a batch
// before it replicates it, so one may still be stored after that fence. The second fence proves that none
// was.
void BatchWriter::fence() {
  constexpr int tries_max = 20;
  for (int tries = 0; tries < tries_max; ++tries) {
    last_ = stream_.append(layout_.fence, "", commit_timeout);
    const Message answer = stream_.connection().request(layout_.fence, "", expectation(), commit_timeout);
    const std::optional<Refusal> refusal = refusal_in(answer.data());
    if (refusal && is_unexpected_sequence(*refusal)) continue;
    fence_ = last_ = stream_.receipt_in(answer).sequence;
    return;
  }
  throw Fenced(fmt::format("another instance keeps opening NATS stream {}", stream_.name()));
}

bool BatchWriter::mend_torn_batch(std::int64_t checkpoint, const SubjectSet& subjects) {
  const std::vector<StoredMessage> torn = find_torn_batch(checkpoint);
  const bool is_completed = !torn.empty() && complete(torn, subjects);
  if (!torn.empty() && !is_completed) erase_torn(torn);
  stream_.erase_before(layout_.copies, fence_);
  return is_completed;
}

std::vector<StoredMessage> BatchWriter::find_torn_batch(std::int64_t checkpoint) {
  std::vector<StoredMessage> torn;
  if (checkpoint == 0) return torn;  // Any records are those of a pipeline that was dropped.
  // Others' messages may lie before or among a batch's records. They can be many, so the search passes over
  // them only if a copy shows that a commit was under way.
  const bool has_copy = stream_.first(layout_.copies, checkpoint + 1).has_value();
  for (std::int64_t from = checkpoint + 1; std::optional<StoredMessage> found = stream_.first(">", from);) {
    from = found->sequence + 1;
    if (found->sequence >= fence_) break;
    if (layout_.is_own(found->subject)) continue;
    if (found->header(batch_id_header).value_or("").starts_with(batch_id_prefix)) {
      torn.push_back(std::move(*found));
    } else if (!has_copy) {
      break;
    }
  }
  return torn;
}

bool BatchWriter::complete(const std::vector<StoredMessage>& torn, const SubjectSet& subjects) {
  std::optional<Origin> stored = origin_of(torn.front());
  if (!stored) return false;
  std::string bytes;
  std::int64_t sequence = 0;
  for (std::size_t number = 0;; ++number) {
    const std::optional<StoredMessage> piece = stream_.last(layout_.copy_subject(stored->batch_id, number));
    if (!piece) break;
    bytes += piece->data;
    sequence = piece->sequence;
  }
  const std::optional<BatchCopy> copy = decode_batch_copy(bytes);
  if (!copy) return false;

  // A record may have been trimmed since. But if it has left no gap in the sequences, it was never stored.
  stored->place = 0;
  for (const StoredMessage& message : torn) {
    const std::optional<Origin> origin = origin_of(message);
    if (!origin || origin->batch_id != stored->batch_id || origin->place <= stored->place ||
        origin->place > std::ssize(copy->entries) ||
        origin->place - stored->place > message.sequence - sequence)
      return false;
    stored = origin;
    sequence = message.sequence;
  }

  // A subject that was taken out of the stream is for the pipeline to put back, since it must fill it again.
  const auto rest = std::span(copy->entries).subspan(stored->place);
  const auto is_taken = [&](const BatchCopy::Entry& entry) { return subjects.covers(entry.subject); };
  if (!std::ranges::all_of(rest, is_taken)) return false;

  batch_id_ = id_of_rest(*stored);
  for (const BatchCopy::Entry& entry : rest) {
    Headers headers(entry.headers);
    send(entry.subject, entry.data, headers);
  }
  end_batch(copy->checkpoint);
  await_commit();
  log::info("completed a commit of which NATS had stored only {} record(s)", stored->place);
  return true;
}

void BatchWriter::erase_torn(const std::vector<StoredMessage>& torn) {
  // The copy is also gone if a later writer has just completed the batch.
  if (const auto last = stream_.last(layout_.commits); !last || last->sequence != fence_)
    throw Fenced(fmt::format("another instance has opened NATS stream {}", stream_.name()));
  log::warning(
      "NATS stream {} has {} record(s) of a commit without its end, which cannot be added; they are removed "
      "and sent again, so a consumer that has read them sees them twice",
      stream_.name(), torn.size());
  // From the end, so that what a crash leaves is still the batch's start. A later part would pass for one
  // whose first records were trimmed.
  for (const StoredMessage& message : std::views::reverse(torn)) {
    stream_.erase(message.sequence);
    TAILRACE_FAILPOINT("nats.torn-record-erased");
  }
}

void BatchWriter::add(const std::string& subject, std::string_view data, Headers& headers) {
  if (TAILRACE_SABOTAGE("nats.records-apart")) {
    stream_.connection().publish(subject, data, headers);
    return;
  }
  if (batch_size_ == 0) batch_id_ = std::string(batch_id_prefix) + random_id();
  if (!is_replicated_) copier_.add(subject, headers.text(), data);
  send(subject, data, headers);
}

void BatchWriter::send_commit(std::string_view checkpoint) {
  if (batch_size_ > 0 && !is_replicated_) store_copy(copier_.finish(checkpoint));
  end_batch(checkpoint);
}

std::int64_t BatchWriter::await_commit() {
  const Receipt receipt = await_receipt();
  const std::int64_t before = copy_pieces_.empty() ? last_ : copy_pieces_.back();
  if (receipt.batch_size != ended_size_ || receipt.sequence - before < ended_size_) {
    throw Failure(
        fmt::format("NATS stream {} stored a checkpoint, but not with all of its batch", stream_.name()),
        "upgrade every server to the latest NATS, and run `tailrace verify FILE --repair`");
  }
  for (const std::int64_t piece : std::exchange(copy_pieces_, {})) stream_.erase_soon(piece);
  return last_ = receipt.sequence;
}

// The pieces expect what the checkpoint does, so that a writer that was fenced leaves none behind.
void BatchWriter::store_copy(std::string_view copy) {
  std::size_t pieces = 0;
  for (std::size_t at = 0; at < copy.size(); at += piece_bytes_max_) {
    stream_.connection().publish(layout_.copy_subject(batch_id_, pieces++), copy.substr(at, piece_bytes_max_),
                                 expectation(), commit_reply_.c_str());
  }
  stream_.connection().flush();
  while (copy_pieces_.size() < pieces) copy_pieces_.push_back(await_receipt().sequence);
  batch_bytes_ += copy.size();
}

void BatchWriter::send(const std::string& subject, std::string_view data, Headers& headers) {
  // If the server refuses a message that asks for no answer, it says only that the batch was incomplete.
  // Answers to all would cost much of the rate, so only a writer's first batches ask for them. A refusal that
  // lasts is thus explained by the next attempt.
  constexpr std::uint64_t answered_batches = 8;
  if (batch_size_ == 0) ++batches_;
  batch_bytes_ += subject.size() + headers.text().size() + data.size();
  join_batch(headers);
  const bool asks = batch_size_ == 1 || batches_ <= answered_batches;
  stream_.connection().publish(subject, data, headers, asks ? record_reply_.c_str() : nullptr);
}

void BatchWriter::end_batch(std::string_view checkpoint) {
  Headers headers = expectation();
  // One message is atomic by itself, and a batch costs the server files.
  if (batch_size_ > 0) {
    if (!is_replicated_) check_room(batch_bytes_ + checkpoint.size());
    join_batch(headers.add("Nats-Batch-Commit", "1"));
  }
  TAILRACE_FAILPOINT("nats.batch-sent");
  stream_.connection().publish(layout_.checkpoint, checkpoint, headers, commit_reply_.c_str());
  stream_.connection().flush();
  TAILRACE_FAILPOINT("nats.commit-sent");
  ended_size_ = std::exchange(batch_size_, 0);
  batch_bytes_ = 0;
}

Receipt BatchWriter::await_receipt() {
  for (;;) {
    const Message answer = answers_.await(commit_timeout);
    check_refusal(answer);
    if (answer.subject() != record_reply_) return stream_.receipt_in(answer);
  }
}

// With one replica, the server holds the account's limit against each message while it stores the batch. Some
// releases then pass over the records that do not fit, and store the checkpoint. So it must not come to that.
void BatchWriter::check_room(std::size_t bytes) {
  constexpr std::int64_t overhead_of_message = 160;
  constexpr std::int64_t spare = 16 << 10;
  const std::int64_t needed = static_cast<std::int64_t>(bytes) + (batch_size_ + 1) * overhead_of_message;
  // Other streams fill the account too, so an earlier look counts only while the limit is far off.
  if (Clock::now() >= measure_room_at_ || room_ < needed * 64 + spare) {
    const AccountInfo account = stream_.account();
    measure_room_at_ = Clock::now() + std::chrono::seconds(1);
    room_ = account.stored_bytes_max > 0 ? account.stored_bytes_max - account.stored_bytes
                                         : std::numeric_limits<std::int64_t>::max();
    if (room_ < needed + spare) {
      throw stream_is_full(stream_.name(),
                           fmt::format("the account holds {} of its {}", describe_bytes(account.stored_bytes),
                                       describe_bytes(account.stored_bytes_max)));
    }
  }
  room_ -= needed;
}

Headers BatchWriter::expectation() const {
  Headers headers;
  headers.add("Nats-Expected-Last-Subject-Sequence", std::to_string(last_));
  headers.add("Nats-Expected-Last-Subject-Sequence-Subject", layout_.commits);
  return headers;
}

void BatchWriter::join_batch(Headers& headers) {
  headers.add(batch_id_header, batch_id_).add(batch_place_header, std::to_string(++batch_size_));
}

void BatchWriter::check_refusal(const Message& answer) {
  const std::optional<Refusal> refusal = refusal_in(answer.data());
  if (!refusal) return;
  const std::optional<std::int64_t> number = refusal->number();
  if (refusal->code == code::wrong_last_sequence && number && *number < last_) {
    throw Outage(fmt::format("NATS stream {} no longer holds the last commit", stream_.name()),
                 "see that nobody purges it, and that the server keeps what it has acknowledged");
  }
  if (is_unexpected_sequence(*refusal))
    throw Fenced(fmt::format("another instance has opened NATS stream {}", stream_.name()));
  if (refusal->code == code::batch_too_large && number) {
    // One change can be several records.
    constexpr std::int64_t usable_min = 16;
    const std::string cause = fmt::format("NATS takes only {} messages in a batch", *number);
    const char* fix = "raise jetstream.limits.batch.max_msgs in the server's configuration";
    if (*number < usable_min) throw Failure(cause, fix);
    memory_.batch_size_max = std::min(static_cast<std::size_t>(*number), memory_.batch_size_max);
    throw Outage(cause + ", so commits will be smaller", fix);
  }
  stream_.connection().check_permissions();
  refusal->raise(stream_.name());
}

}  // namespace tailrace::nats
