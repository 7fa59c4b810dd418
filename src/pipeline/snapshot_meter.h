#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "base/clock.h"

namespace tailrace {

// Shows a snapshot's progress: as a bar on a terminal, otherwise as log lines.
class SnapshotMeter {
 public:
  SnapshotMeter(std::uint64_t rows_read, std::uint64_t rows_estimated);
  SnapshotMeter(const SnapshotMeter&) = delete;
  SnapshotMeter& operator=(const SnapshotMeter&) = delete;
  ~SnapshotMeter();

  // Any thread may call.
  void add(std::uint64_t rows) { rows_added_ += rows; }

  // For the thread that made it.
  void show();
  void show_end() const;

 private:
  double seconds_elapsed() const;

  const std::uint64_t rows_before_;
  const std::uint64_t rows_estimated_;
  const bool terminal_;
  const Clock::time_point begun_ = Clock::now();
  Clock::time_point logged_at_ = begun_;
  std::atomic<std::uint64_t> rows_added_{0};
};

}  // namespace tailrace
