#pragma once

#include <mutex>
#include <thread>

#include "config/settings.h"
#include "metrics/monitor.h"
#include "ops/health.h"

namespace tailrace::ops {

// Samples a pipeline once a second. Clients see only the samples, so their number is nothing to the pipeline.
// Any thread may call.
class Observer {
 public:
  // All three must outlive it.
  Observer(const Settings& settings, Monitor& monitor, SourceConnector& source);

  std::shared_ptr<const Sample> latest() const;

 private:
  struct Counts {
    Clock::time_point at;
    std::map<std::string, std::uint64_t> records;
  };

  void take_sample();
  void add_rates(Sample& sample);
  void watch_log(const std::stop_token& stop);

  const Settings& settings_;
  Monitor& monitor_;
  SourceConnector& source_;
  Watchdog watchdog_;
  std::deque<Counts> counts_;
  std::deque<Point> history_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Sample> latest_;
  SourceLag log_;

  std::jthread sampler_;
  std::jthread log_watcher_;
};

}  // namespace tailrace::ops
