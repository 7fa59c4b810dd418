#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "pipeline/upkeep/job_runner.h"
#include "pipeline/upkeep/steward.h"

namespace tailrace {

// The threads beside the stream. One is never busy for long, so that requests and new tables are noticed
// while another works. `stop` is the source's: it is requested if any fails, and when this ends.
class Upkeep {
 public:
  Upkeep(UpkeepContext& context, std::int64_t requests_read, std::stop_source stop);
  Upkeep(const Upkeep&) = delete;
  Upkeep& operator=(const Upkeep&) = delete;
  ~Upkeep() { stop_.request_stop(); }

  // Whether no work is known to be left.
  bool is_idle() const;

  void rethrow_failure();

 private:
  std::jthread start(std::function<void()> body);

  UpkeepContext& context_;
  std::stop_source stop_;
  Steward steward_;
  JobRunner runner_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::jthread steward_thread_;
  std::jthread runner_thread_;
  std::jthread heartbeat_thread_;
};

}  // namespace tailrace
