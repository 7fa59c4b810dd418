#include "pipeline/jobs/job_threads.h"

#include "base/log.h"
#include "pipeline/jobs/heartbeat_emitter.h"
#include "pipeline/jobs/verify_schedule.h"

namespace tailrace {

JobThreads::JobThreads(const AttemptContext& context, StreamInjector& injector, std::int64_t requests_read)
    : context_{context, injector}, scheduler_(context_, requests_read), runner_(context_) {
  try {
    start("scheduler", [this] { scheduler_.run(); });
    start("job-runner", [this] { runner_.run(); });
    if (!context.settings.topics.heartbeats.empty())
      start("heartbeats", [this] { send_heartbeats(context_); });
    if (context.settings.verify.every_s && !context.until_caught_up)
      start("verify", [this] { VerifySchedule(context_).run(); });
  } catch (...) {
    // The threads that did start are about to be joined, and the destructor will not run to stop them.
    context_.stop.request_stop();
    throw;
  }
}

void JobThreads::start(std::string_view name, std::function<void()> body) {
  threads_.emplace_back(name, [this, name, body = std::move(body)](const std::stop_token&) {
    try {
      body();
    } catch (const Interrupted&) {
      log::debug("{}: stopped", name);
    } catch (...) {
      const Lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    context_.stop.request_stop();
  });
}

bool JobThreads::is_idle() const {
  if (!scheduler_.is_up_to_date()) return false;
  const PublishedTables::Copy tables = context_.tables.get();
  return !has_jobs(*tables) && !(context_.sink.keeps_state() && has_rows_to_read(*tables));
}

void JobThreads::rethrow_failure() {
  const Lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tailrace
