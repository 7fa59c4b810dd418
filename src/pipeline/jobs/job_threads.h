#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "pipeline/jobs/job_runner.h"
#include "pipeline/jobs/scheduler.h"

namespace tailrace {

// The threads beside the stream. One is never busy for long, so that requests and new tables are noticed
// while another works. `stop` is the source's: it is requested if any fails, and when this ends.
class JobThreads {
 public:
  JobThreads(JobContext& context, std::int64_t requests_read, std::stop_source stop);
  JobThreads(const JobThreads&) = delete;
  JobThreads& operator=(const JobThreads&) = delete;
  ~JobThreads() { stop_.request_stop(); }

  // Whether no work is known to be left.
  bool is_idle() const;

  void rethrow_failure();

 private:
  std::jthread start(std::function<void()> body);

  JobContext& context_;
  std::stop_source stop_;
  Scheduler scheduler_;
  JobRunner runner_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::jthread scheduler_thread_;
  std::jthread runner_thread_;
  std::jthread heartbeat_thread_;
};

}  // namespace tailrace
