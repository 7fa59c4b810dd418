#include "pipeline/upkeep/upkeep.h"

#include "base/log.h"
#include "pipeline/table_roster.h"
#include "pipeline/upkeep/jobs.h"
#include "pipeline/upkeep/pacemaker.h"

namespace tailrace {

Upkeep::Upkeep(UpkeepContext& context, std::int64_t requests_read, std::stop_source stop)
    : context_(context), stop_(std::move(stop)), steward_(context, requests_read), runner_(context) {
  try {
    steward_thread_ = start([this] { steward_.run(); });
    runner_thread_ = start([this] { runner_.run(); });
    if (!context.pipeline.settings.topics.heartbeats.empty())
      heartbeat_thread_ = start([this] { send_heartbeats(context_); });
  } catch (...) {
    // The threads that did start are about to be joined, and the destructor will not run to stop them.
    stop_.request_stop();
    throw;
  }
}

std::jthread Upkeep::start(std::function<void()> body) {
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

bool Upkeep::is_idle() const {
  if (!steward_.has_begun()) return false;
  const Pipeline& pipeline = context_.pipeline;
  const auto tables = context_.committer.committed_tables();
  return !has_jobs(*tables) && !(pipeline.sink.keeps_state() && has_rows_to_read(*tables));
}

void Upkeep::rethrow_failure() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tailrace
