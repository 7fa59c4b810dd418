#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nats/client/stream.h"
#include "nats/sink/batch_copy.h"
#include "nats/stream/layout.h"

namespace tailrace::nats {

// What a connector passes from one attempt's sink to the next. Only one of those exists at a time.
struct SinkMemory {
  // The server's default. It tells a lower limit only by refusing a batch.
  std::size_t batch_size_max = 1000;
};

// Writes atomic batches, as the stream's only writer.
//
// Each batch ends with a checkpoint, which the server stores only if the last message on the subjects of
// checkpoints and fences is this writer's. So once another writer has stored a fence, no batch of this one
// can commit, however late it arrives. The same check fails if the server has lost this writer's last commit.
//
// With one replica, the server stores a batch message by message, and a full server or a power cut can stop
// it halfway. So a copy of the batch is stored before its commit, and the next writer completes it from that.
class BatchWriter {
 public:
  // Fences every earlier writer. The references must outlive it.
  BatchWriter(Stream& stream, const Layout& layout, const StreamInfo& info, std::size_t piece_bytes_max,
              SinkMemory& memory);

  std::int64_t fence_sequence() const { return fence_; }

  // Call it once, first, with the sequence of the stored checkpoint. If the start of a batch follows that,
  // this commits the rest and returns true. If the batch's copy is gone, or the stream no longer takes the
  // rest's `subjects`, it erases the start.
  bool mend_torn_batch(std::int64_t checkpoint, const SubjectSet& subjects);

  // Sends a message of the open batch. It adds to `headers`.
  void add(const std::string& subject, std::string_view data, Headers& headers);
  // Has the server store the batch and the checkpoint, all or nothing. Messages of the next batch may be
  // added before await_commit(), which returns the checkpoint's sequence.
  void send_commit(std::string_view checkpoint);
  std::int64_t await_commit();

 private:
  void fence();
  std::vector<StoredMessage> find_torn_batch(std::int64_t checkpoint);
  bool complete(const std::vector<StoredMessage>& torn, const SubjectSet& subjects);
  void erase_torn(const std::vector<StoredMessage>& torn);
  void store_copy(std::string_view copy);
  void send(const std::string& subject, std::string_view data, Headers& headers);
  void end_batch(std::string_view checkpoint);
  Receipt await_receipt();
  void check_room(std::size_t bytes);
  Headers expectation() const;
  void join_batch(Headers& headers);
  void check_refusal(const Message& answer);

  Stream& stream_;
  const Layout& layout_;
  SinkMemory& memory_;
  const bool is_replicated_;
  const std::size_t piece_bytes_max_;
  BatchCopier copier_;
  std::vector<std::int64_t> copy_pieces_;  // The sequences of the copy of the last batch that was ended.
  Inbox answers_;
  const std::string record_reply_ = answers_.new_subject();
  const std::string commit_reply_ = answers_.new_subject();
  std::int64_t fence_ = 0;
  std::int64_t last_ = 0;  // The sequence of this writer's last checkpoint, or of its fence.
  std::string batch_id_;
  std::int64_t batch_size_ = 0;
  std::size_t batch_bytes_ = 0;
  std::int64_t ended_size_ = 0;  // Of the last batch that was ended.
  std::uint64_t batches_ = 0;
  std::int64_t room_ = 0;  // What is left of the account's storage, as far as this writer knows.
  Clock::time_point measure_room_at_;
};

}  // namespace tailrace::nats
