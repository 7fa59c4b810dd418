#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nats/state/stored_state.h"

namespace tailrace::nats {

// Makes the checkpoint message of each commit, stores a new base when one is due, and erases what a commit
// has outdated. For one opened sink; `stream` and `layout` must outlive it.
class StateWriter {
 public:
  // `state` is what `stored` decodes to. No message that it makes is larger than `message_bytes_max`.
  StateWriter(Stream& stream, const Layout& layout, StoredState stored, const std::optional<State>& state,
              std::size_t message_bytes_max);

  // Erases the checkpoints, fences and pieces before this writer's fence that the state does not need.
  void erase_leftovers(std::int64_t fence);

  // Notes that the open commit has a record for the topic. Returns whether it is the topic's first.
  bool note_record(const std::string& topic);
  // The topic begins anew.
  void forget_records(const std::string& topic) { change(written_key(topic), std::nullopt); }

  // The message must be committed, or the sink opened again.
  std::string checkpoint_for(const State& state);
  void committed(std::int64_t sequence);

  // Right after committed(), its sequence and its base are those in the stream.
  const StoredState& stored() const { return stored_; }
  // Has the next commit store a new base.
  void renew_base() { is_base_due_ = true; }

 private:
  void change(const std::string& key, std::optional<std::string> document);
  void store_base();

  Stream& stream_;
  const Layout& layout_;
  std::size_t message_bytes_max_;
  StoredState stored_;  // With the changes of the open commit.
  StateDocumentWriter documents_;
  std::vector<std::int64_t> outdated_pieces_;
  bool is_base_due_ = false;
  std::size_t base_bytes_ = 0;
  std::size_t changed_bytes_ = 0;   // In the open commit.
  std::size_t repeated_bytes_ = 0;  // What checkpoints have carried again since the base was stored.
};

}  // namespace tailrace::nats
