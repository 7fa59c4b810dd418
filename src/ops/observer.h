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
  // All three must outlive it.
  Observer(const Settings& settings, Monitor& monitor, SourceConnector& source);

  std::shared_ptr<const Sample> latest() const;

 private:
  // Records committed so far, by table.
  struct Counts {
    Clock::time_point at;
    std::map<std::string, std::uint64_t> records;
  };

  void take_sample();
  void add_rates(Sample& sample);
  void poll_source_lag(const std::stop_token& stop);

  const Settings& settings_;
  Monitor& monitor_;
  SourceConnector& source_;

  // Only the sampler uses these.
  Watchdog watchdog_;
  std::deque<Counts> counts_;
  std::deque<Point> history_;

  mutable Mutex mutex_;
  std::shared_ptr<const Sample> latest_ GUARDED_BY(mutex_);
  SourceLag log_ GUARDED_BY(mutex_);

  Thread sampler_;
  Thread lag_poller_;
};

}  // namespace tailrace::ops
