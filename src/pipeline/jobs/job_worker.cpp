#include "pipeline/jobs/job_worker.h"

#include <fmt/core.h>
#include "base/log.h"
#include "base/sorter.h"
#include "base/text.h"
#include "connector/table_lock.h"
#include "pipeline/jobs/backfill.h"
#include "pipeline/jobs/key_settlement.h"
#include "pipeline/jobs/repair.h"
#include "pipeline/tables/transitions.h"

namespace tailrace {
namespace {

template <typename Kind>
bool is_a(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

}  // namespace

std::string describe_with_fix(const Error& error) {
  return printable(error.what()) + (error.fix().empty() ? "" : "; fix: " + printable(error.fix()));
}

TurnResult JobWorker::take_turn(const TableName& name, const TableState& table, bool may_wait,
                                const std::stop_token& stop) {
  const Job& job = table.jobs.front();
  TurnResult result = TurnResult::failed;
  try {
    result = work(name, table, may_wait, stop);
  } catch (const Interrupted&) {
    disconnect();  // It may be in the middle of a read.
    result = TurnResult::interrupted;
  } catch (const Error& error) {
    disconnect();
    // A table that is no longer captured may be one that this account may no longer read.
    const bool is_out_of_reach = !table.is_captured() && !is_a<NoTemporarySpace>(error);
    if (error.kind() == ErrorKind::failure && (job.requested || is_out_of_reach)) {
      give_up(name, job, error);
      result = TurnResult::progressed;
    } else if (is_a<KeyLost>(error) && may_wait) {
      // The key may come back, or the next look at the catalog leaves the table out.
      result = TurnResult::table_busy;
    } else if (ends_attempt(error)) {
      throw;
    } else {
      postpone(name, job, error);
      // Asking for a lock again is cheap, so this pause does not grow.
      if (is_a<TableLocked>(error)) result = TurnResult::table_busy;
    }
  }
  // The next turn reads the job from the committed state, so the last chunk's progress must be there.
  commit({});
  time_worked_ = anchored_at_ ? Clock::now() - *anchored_at_ : Clock::duration();
  anchored_at_.reset();
  return result;
}

TurnResult JobWorker::work(const TableName& name, const TableState& table, bool may_wait,
                           const std::stop_token& stop) {
  connect();
  if (!merger_ || merger_->table() != name) merger_.emplace(name, context_);
  const std::optional<TableState> anchored = anchor(name, table.jobs.front(), stop);
  if (!anchored) return TurnResult::progressed;
  anchored_at_ = Clock::now();
  const JobTurn turn{context_, name, anchored->jobs.front(), *reader_, topics_.get(), stop};
  try {
    if (turn.job.kind == Job::Kind::repair || leaves_unread(*anchored, turn.job))
      return run_repair(turn, *merger_, *anchored, may_wait);
    return continue_backfill(turn, *merger_);
  } catch (const KeyChanged&) {
    disconnect();
  }
  // The job has met another key than the topic has. The log shows whether that is a reason to stop.
  connect();
  return settle_key({context_, name, turn.job, *reader_, topics_.get(), stop});
}

// A job leaves alone the keys that the stream writes meanwhile. So it begins only once the stream has passed
// the log's present end, or a write that is older than its cause would look new. Returns the table's record
// as it is then, or nothing if the job has been ended.
std::optional<TableState> JobWorker::anchor(const TableName& name, const Job& job,
                                            const std::stop_token& stop) {
  StreamInjector& injector = context_.injector;
  // Until this is committed, the job takes on every cause that is found, and so all that the backlog holds.
  if (!job.has_begun) {
    const Position end = reader_->log_end();
    injector.commit({.update = {.tables = {table_event::JobBegun{name, job.id}}}, .after = end}, stop);
  }
  // An earlier process may have streamed a commit that is not visible yet. And a transaction that wrote
  // before the log carried its table shows in neither the log nor a read until it ends.
  if (!job.has_waited) {
    reader_->expect_writers_of(name);
    await_expected(*reader_, stop);
  }
  injector.commit({.after = reader_->log_end()}, stop);
  const PublishedTables::Copy tables = context_.tables.get();
  if (find_job(*tables, name, job.id) == nullptr) return std::nullopt;
  TableState table = tables->at(name);
  table.jobs.front().has_waited = true;  // That enters the state with the job's first progress.
  return table;
}

void JobWorker::connect() {
  // After a capture, what a reader knows of the publication and of keys is out of date.
  const std::uint64_t captures = context_.captures;
  if (captures != connected_at_captures_) disconnect();
  if (!reader_) {
    reader_ = context_.source.open_table_reader();
    topics_ = context_.sink.open_topics(context_.stop.get_token());
    connected_at_captures_ = captures;
  }
}

void JobWorker::disconnect() {
  reader_.reset();
  topics_.reset();
}

// A record that cannot be made, or that would get the wrong key, stops the pipeline wherever it comes from.
// And a run that is to end by itself cannot wait for an operator.
bool JobWorker::ends_attempt(const Error& error) const {
  if (error.kind() == ErrorKind::outage) return false;
  return error.kind() != ErrorKind::failure || context_.until_caught_up || is_a<BadRecord>(error) ||
         (is_a<KeyChanged>(error) && !is_a<KeyLost>(error));
}

void JobWorker::give_up(const TableName& name, const Job& job, const Error& error) {
  log::error("the work on {} failed: {}", name.dotted(), describe_with_fix(error));
  commit({table_event::JobEnded{name, job.id, describe_with_fix(error)}});
}

void JobWorker::postpone(const TableName& name, const Job& job, const Error& error) {
  // Incidents are served over HTTP, and an error may quote the job's condition.
  const std::string cause = job.where.empty() ? error.what() : "`tailrace status` has the reason";
  context_.monitor.note(
      {Incident::Kind::job, fmt::format("the work on {} waits: {}", name.dotted(), cause), error.fix()});
  if (job.error == describe_with_fix(error)) return;
  log::error("the work on {} waits: {}", name.dotted(), describe_with_fix(error));
  commit({table_event::JobPostponed{name, job.id, describe_with_fix(error)}});
}

void JobWorker::commit(TableEvents events) {
  context_.injector.commit({.update = {.tables = std::move(events)}}, context_.stop.get_token());
}

}  // namespace tailrace
