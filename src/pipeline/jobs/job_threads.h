#pragma once

#include "pipeline/jobs/job_runner.h"
#include "pipeline/jobs/scheduler.h"

namespace tailrace {

// The threads beside the stream: the scheduler, the job runner, the heartbeat emitter and the one for
// verify.every. The attempt's stop is requested if one of them fails, and when this is destroyed.
class JobThreads {
 public:
  JobThreads(const AttemptContext& context, StreamInjector& injector, std::int64_t requests_read);
  JobThreads(const JobThreads&) = delete;
  JobThreads& operator=(const JobThreads&) = delete;
  ~JobThreads() { context_.stop.request_stop(); }

  // Whether no work is known to be left.
  bool is_idle() const;
  bool needs_snapshot() const { return scheduler_.needs_snapshot(); }

  void rethrow_failure();

 private:
  void start(std::string_view name, std::function<void()> body);

  JobContext context_;
  Scheduler scheduler_;
  JobRunner runner_;
  Mutex mutex_;
  std::exception_ptr failure_ GUARDED_BY(mutex_);
  std::vector<Thread> threads_;
};

}  // namespace tailrace
