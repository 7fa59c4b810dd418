#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "state/state.h"

namespace tailrace::file {

// The data files that were full, and have been given their last names.
struct FinishedFiles {
  std::uint64_t count = 0;
  std::uint64_t last_at_ms = 0;
  bool is_moving = false;  // The last of them may still be at the data file's path.
};

// What the last commit left.
struct Committed {
  std::uint64_t length_bytes = 0;  // Of the data file.
  std::optional<State> state;      // None before the first commit.
  FinishedFiles finished;
};

// From the content of a state file. Throws Failure.
Committed decode_committed(std::string_view text);

// <data path>.state, described in docs/stored-formats.md. Anyone may read it; changing it needs the data
// file's lock.
class StateFile {
 public:
  explicit StateFile(const std::string& data_path) : path_(data_path + ".state") {}

  const std::string& path() const { return path_; }

  // Throws Failure if it is damaged, or a newer release wrote it.
  std::optional<Committed> read() const;

  // Writes and syncs the next content in a file beside it. The documents are those of state/state_codec.h.
  void stage(std::uint64_t length_bytes, const FinishedFiles& finished, std::string_view checkpoint,
             std::string_view tables) const;
  void stage(const Committed& committed) const;
  // Puts the staged content in place, durably. If it throws, either content may be the one that lasts.
  void publish() const;

  void remove() const;

 private:
  std::string staged_path() const { return path_ + ".tmp"; }

  std::string path_;
};

}  // namespace tailrace::file
