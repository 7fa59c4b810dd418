#pragma once

#include <optional>

#include "config/settings.h"
#include "mysql/log/group.h"

namespace tailrace::mysql {

// Recognises the changes that source.already_sent names, on the server whose files that is about.
class SentChanges {
 public:
  SentChanges() = default;
  // Throws UsageError if its place is malformed.
  explicit SentChanges(const SentPart& sent);

  // For each event, once `scanner` has taken it. Throws Failure if the log is not as the settings say.
  void note(const Event& event, const GroupScanner& scanner);

  // Both are of the group that has just ended. With its commit, nothing is left to say of it.
  bool has_commit() const { return has_commit_; }
  bool has(std::uint64_t ordinal) const { return ordinal < ordinals_; }

 private:
  void end(const Event& event, const Group& group);

  std::optional<FilePlace> begin_;  // Until that is passed.
  std::uint32_t last_event_ = 0;
  std::uint32_t last_rows_ = 0;
  std::optional<std::uint32_t> event_index_;  // From that BEGIN on.
  bool has_commit_ = false;
  std::uint64_t ordinals_ = 0;
};

}  // namespace tailrace::mysql
