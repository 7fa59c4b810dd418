#include "metrics/progress_meter.h"

#include <unistd.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace tailrace {

ProgressMeter::ProgressMeter(std::string label, std::uint64_t rows_read, std::uint64_t rows_estimated)
    : label_(std::move(label)),
      rows_before_(rows_read),
      rows_estimated_(rows_estimated),
      // Several pipelines cannot share the one line of a bar.
      terminal_(isatty(STDERR_FILENO) == 1 && log::PipelineScope::current().empty()) {}

ProgressMeter::~ProgressMeter() {
  log::set_status_line({});
}

double ProgressMeter::seconds_elapsed() const {
  return std::max(std::chrono::duration<double>(Clock::now() - begun_).count(), 1e-3);
}

void ProgressMeter::set(std::uint64_t rows_read, std::uint64_t rows_estimated) {
  rows_added_ = rows_read - rows_before_;
  rows_estimated_ = rows_estimated;
}

void ProgressMeter::show() {
  constexpr std::chrono::seconds log_interval{5};
  if (!terminal_ && Clock::now() - logged_at_ < log_interval) return;
  logged_at_ = Clock::now();

  const std::uint64_t added = rows_added_;
  const std::uint64_t read = rows_before_ + added;
  const double rate = static_cast<double>(added) / seconds_elapsed();
  // The total is the database's estimate, so the end is never promised before it comes.
  const double share = std::min(static_cast<double>(read) / static_cast<double>(rows_estimated_ + 1), 0.99);
  std::string figures = fmt::format("{:.0f}% {} rows, {:.0f}/s", share * 100, read, rate);
  if (added > 0 && read < rows_estimated_) {
    figures += fmt::format(", {} left", describe_seconds(static_cast<double>(rows_estimated_ - read) / rate));
  }
  if (!terminal_) {
    log::info("{}: {}", label_, figures);
    return;
  }
  constexpr std::size_t bar_width = 20;
  const std::string bar(static_cast<std::size_t>(share * bar_width), '#');
  log::set_status_line(fmt::format("{} [{:.<{}}] {}", label_, bar, bar_width, figures));
}

void ProgressMeter::show_end() const {
  log::set_status_line({});
  log::info("{}: done, {} rows read in {:.1f} s", label_, rows_added_.load(), seconds_elapsed());
}

}  // namespace tailrace
