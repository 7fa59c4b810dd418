#include "pipeline/jobs/job_threads.h"

#include "base/log.h"
#include "pipeline/jobs/heartbeat_emitter.h"
#include "pipeline/tables/jobs.h"
#include "pipeline/tables/table_list.h"

namespace tailrace {

JobThreads::JobThreads(JobContext& context, std::int64_t requests_read, std::stop_source stop)
    : context_(context), stop_(std::move(stop)), scheduler_(context, requests_read), runner_(context) {
  try {
    scheduler_thread_ = start([this] { scheduler_.run(); });
    runner_thread_ = start([this] { runner_.run(); });
    if (!context.pipeline.settings.topics.heartbeats.empty())
      heartbeat_thread_ = start([this] { send_heartbeats(context_); });
  } catch (...) {
    // The threads that did start are about to be joined, and the destructor will not run to stop them.
    stop_.request_stop();
    throw;
  }
}

std::jthread JobThreads::start(std::function<void()> body) {
  return std::jthread([this, body = std::move(body)] {
    try {
      body();
    } catch (const Interrupted&) {
      log::debug("upkeep: stopped");
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    stop_.request_stop();
  });
}

bool JobThreads::is_idle() const {
  if (!scheduler_.has_begun()) return false;
  const Pipeline& pipeline = context_.pipeline;
  const auto tables = context_.committer.committed_tables();
  return !has_jobs(*tables) && !(pipeline.sink.keeps_state() && has_rows_to_read(*tables));
}

void JobThreads::rethrow_failure() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tailrace
