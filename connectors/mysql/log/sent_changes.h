#pragma once

#include <optional>

#include "config/settings.h"
#include "mysql/log/group.h"

namespace tailrace::mysql {

// Recognises the changes that source.already_sent says Debezium has delivered. They are the start of one
// transaction, which is named by its place in the files of one server.
class SentChanges {
 public:
  SentChanges() = default;
  // Throws UsageError if its place is malformed.
  explicit SentChanges(const SentPart& sent);

  // Call it for each event, after `scanner` has taken it. Throws Failure if the log is not as the settings
  // say.
  void note(const Event& event, const GroupScanner& scanner);

  // These two are about the group that has just ended: whether Debezium delivered all of it up to its commit,
  // and whether it delivered one change.
  bool has_commit() const { return has_commit_; }
  bool has(std::uint64_t ordinal) const { return ordinal < ordinals_; }

  // Whether the pipeline took over from Debezium on this server, and whether it did so after this place.
  bool is_takeover() const { return taken_over_at_.has_value(); }
  bool lies_before(const FilePlace& place) const {
    return taken_over_at_ && place.is_before(*taken_over_at_);
  }

 private:
  void end(const Event& event, const Group& group);

  std::optional<FilePlace> taken_over_at_;
  std::optional<FilePlace> begin_;  // The transaction's BEGIN. Empty once the transaction has been read.
  std::uint32_t last_event_ = 0;
  std::uint32_t last_rows_ = 0;
  std::optional<std::uint32_t> event_index_;  // The number of the present event, counted from that BEGIN.
  bool has_commit_ = false;
  std::uint64_t ordinals_ = 0;
};

}  // namespace tailrace::mysql
