#pragma once

#include "base/thread.h"
#include "config/settings.h"
#include "metrics/monitor.h"
#include "ops/health.h"

namespace tailrace::ops {

// Samples a pipeline once a second. HTTP clients see only the samples, so no number of them slows the
// pipeline. Any thread may call.
class Observer {
 public:
  // The monitor must outlive it.
  Observer(std::string name, Monitor& monitor);

  // Gives it the settings and the source that the pipeline runs with from now on.
  void follow(std::shared_ptr<const Settings> settings, std::shared_ptr<SourceConnector> source);

  std::shared_ptr<const Sample> latest() const;

 private:
  // Records committed so far, by table.
  struct Counts {
    Clock::time_point at;
    std::map<std::string, std::uint64_t> records;
  };

  // Both are null until the pipeline has settings that work, and after its end.
  struct Subject {
    std::shared_ptr<const Settings> settings;
    std::shared_ptr<SourceConnector> source;
    std::uint64_t earlier_zero_dates = 0;  // Counted by the sources before this one.

    std::uint64_t zero_dates() const;
  };

  Subject subject() const;
  void take_sample();
  void judge(Sample& sample, const std::shared_ptr<const Settings>& settings);
  void add_rates(Sample& sample);
  void poll_source_lag(const std::stop_token& stop);

  const std::string name_;
  Monitor& monitor_;
  const std::int64_t begun_ms_ = wall_time_ms();

  // Only the sampler uses these.
  std::weak_ptr<const Settings> sampled_settings_;
  std::optional<Watchdog> watchdog_;
  std::deque<Counts> counts_;
  std::deque<Point> history_;

  mutable Mutex mutex_;
  Subject subject_ GUARDED_BY(mutex_);
  std::shared_ptr<const Sample> latest_ GUARDED_BY(mutex_);
  SourceLag log_ GUARDED_BY(mutex_);
  std::optional<std::int64_t> log_read_at_ms_ GUARDED_BY(mutex_);

  Thread sampler_;
  Thread lag_poller_;
};

}  // namespace tailrace::ops
