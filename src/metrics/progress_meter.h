#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "base/clock.h"

namespace tailrace {

// Shows how many rows are read: as a bar on a terminal, otherwise as log lines.
class ProgressMeter {
 public:
  ProgressMeter(std::string label, std::uint64_t rows_read, std::uint64_t rows_estimated);
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter();

  // Any thread may call.
  void add(std::uint64_t rows) { rows_added_ += rows; }

  // For the thread that made it.
  void set(std::uint64_t rows_read, std::uint64_t rows_estimated);
  void show();
  void show_end() const;

 private:
  double seconds_elapsed() const;

  const std::string label_;
  const std::uint64_t rows_before_;
  std::uint64_t rows_estimated_;
  const bool terminal_;
  const Clock::time_point begun_ = Clock::now();
  Clock::time_point logged_at_ = begun_;
  std::atomic<std::uint64_t> rows_added_{0};
};

}  // namespace tailrace
