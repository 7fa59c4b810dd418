#include "pipeline/tables/job_transitions.h"

#include <algorithm>
#include <utility>
#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "pipeline/tables/logged_statements.h"
#include "pipeline/tables/table_requests.h"
#include "pipeline/tables/transitions.h"

namespace tailrace {
namespace table_event {
namespace {

void set_behind(TableState& table, const std::string& reason) {
  table.behind = reason;
  table.behind_unless_logged.clear();
  for (Job& job : table.jobs) {
    // A repair that has become a backfill has sent its truncate event, though no row may have followed yet.
    const bool has_truncated = job.kind == Job::Kind::backfill && !job.requested && !job.reason.empty();
    const bool stays_outdated = job.is_outdated && is_first_read(job);
    job.is_outdated = job.has_begun || !job.after.empty() || has_truncated || stays_outdated;
  }
}

bool is_own_repair(const Job& job) {
  return job.kind == Job::Kind::repair && !job.requested && !job.only_removes_own;
}

}  // namespace

bool is_first_read(const Job& job) {
  return job.kind == Job::Kind::backfill && !job.requested && job.reason.empty();
}

void note_failure(TableState& table, const std::string& id, const std::string& reason) {
  constexpr std::size_t failures_kept = 4;
  table.failures.push_back({id, reason});
  if (table.failures.size() > failures_kept) table.failures.erase(table.failures.begin());
}

Job* order_job(TableState& table, const Drift& drift) {
  const Job::Kind kind = drift.extent == Drift::Extent::every_row ? Job::Kind::backfill : Job::Kind::repair;
  // A job that has yet to begin covers this cause too. A repair does all that a backfill would. A first read
  // stays one, since some tables can be read but not repaired. One that is paused may never be done.
  const auto covers = [&](const Job& job) {
    if (is_first_read(job) && (kind == Job::Kind::repair || table.is_paused)) return false;
    return !job.requested && !job.scrubs && !job.only_removes_own && !job.has_begun && job.after.empty();
  };
  if (const auto job = std::ranges::find_if(table.jobs, covers); job != table.jobs.end()) {
    add_cause(job->unless_logged, drift);
    if (kind == Job::Kind::repair) job->kind = kind;
    if (job->kind == kind && !job->reason.empty() && job->reason != first_repair_reason)
      job->reason = drift.reason;
    return nullptr;
  }
  return &table.jobs.emplace_back(
      Job{.kind = kind, .id = random_id(), .reason = drift.reason, .unless_logged = drift.unless_logged});
}

Job* mark_stale(TableState& table, const Drift& drift) {
  // Only a job has a topic compacted. It reads no row of such a table either.
  if (table.unread != Unread::no && table.is_captured() && !table.awaits_compaction) {
    set_behind(table, drift.reason);
    return nullptr;
  }
  if (!table.key.empty()) return order_job(table, drift);
  if (!table.is_captured()) return nullptr;
  // A table that has taken another's name is new, so `snapshot: never` may end its read before that begins.
  if (table.key_owner) set_behind(table, drift.reason);
  table.snapshot.emplace();
  return nullptr;
}

Job* mark_stale(TableState& table, std::string reason) {
  return mark_stale(table, Drift{.reason = std::move(reason)});
}

void mark_behind(const TableName& name, TableState& table, const std::string& reason) {
  if (table.behind.empty())
    log::warning("{} is behind, and is not repaired unasked: {}", name.dotted(), reason);
  set_behind(table, reason);
}

void fail_jobs(TableState& table, const std::string& reason, bool (*ends)(const Job&)) {
  for (const Job& job : table.jobs) {
    if (job.requested && ends(job)) note_failure(table, job.id, reason);
  }
  std::erase_if(table.jobs, ends);
  end_idle_pause(table);
}

void end_idle_pause(TableState& table) {
  if (table.jobs.empty() && !table.snapshot) table.is_paused = false;
}

void give_up_snapshot(TableState& table) {
  const SnapshotProgress left = *std::exchange(table.snapshot, std::nullopt);
  table.jobs.push_back({.kind = Job::Kind::backfill,
                        .id = random_id(),
                        .after = left.ranges.empty() ? KeyCursor() : left.ranges.front().after,
                        .key_order = left.key_order,
                        .rows_read = left.ranges.size() == 1 ? left.rows_read : 0,
                        .rows_estimated = left.rows_estimated});
}

void JobTransitions::operator()(const SnapshotPlanned& event) {
  TableState& table = state_.edit_tables().at(event.table);
  table.snapshot = event.progress;
  if (table.key.empty()) table.behind.clear();  // Such a table is always read from its start.
}

void JobTransitions::operator()(const RangeRead& event) {
  std::optional<SnapshotProgress>& progress = state_.edit_tables().at(event.table).snapshot;
  const auto range = std::ranges::find(progress->ranges, event.through, &KeyRange::through);
  require(range != progress->ranges.end(), "a range that is being read is in the state");
  progress->rows_read += event.rows;
  if (event.reached) {
    range->after = *event.reached;
    return;
  }
  progress->ranges.erase(range);
  if (progress->ranges.empty()) progress.reset();
}

void JobTransitions::operator()(const SnapshotGivenUp& event) {
  give_up_snapshot(state_.edit_tables().at(event.table));
}

void JobTransitions::operator()(const Requested& event) {
  take_request(event, state_);
}

void JobTransitions::operator()(const ReadRuleSeen& event) {
  TableState* const table = edit(event.table);
  if (table == nullptr) return;
  if (event.skips_first_read) {
    skip_first_read(event.table, *table);
  } else if (event.is_outbox) {
    table->unread = Unread::no;  // The stream has sent its events, and a read would repeat them.
  } else {
    make_up_first_read(event.table, *table, table->key.empty() || state_.checkpoint.snapshot_only);
  }
}

void JobTransitions::operator()(const TruncateSkipped& event) {
  const TableState* const table = find(event.table);
  if (table != nullptr && !table->keeps_truncated) edit(event.table)->keeps_truncated = true;
}

void JobTransitions::operator()(const Verified& event) {
  TableState* const table = edit(event.table);
  if (table == nullptr) return;
  table->verification = event.result;
  if (event.repairs && event.result.differs() && table->is_captured())
    mark_stale(*table, "verify.every found differences");
}

void JobTransitions::operator()(const VerifyFailed& event) {
  TableState* const table = edit(event.table);
  if (table == nullptr) return;
  if (!table->verification) table->verification.emplace();
  table->verification->error = event.error;
}

void JobTransitions::operator()(const CatalogSeen& event) {
  if (Job* const job = edit_job(event.table, event.job_id)) job->awaits_catalog = false;
}

void JobTransitions::operator()(const ScrubNeeded& event) {
  TableState* const table = edit(event.table);
  if (table != nullptr && !has_own_repair(*table))
    table->jobs.push_back({.kind = Job::Kind::repair,
                           .id = random_id(),
                           .scrubs = true,
                           .reason = "its records may hold values that are hidden now"});
}

void JobTransitions::operator()(const JobBegun& event) {
  Job* const job = edit_job(event.table, event.id);
  if (job == nullptr) return;
  job->has_begun = true;
  // This asks for the removal of the keys that TRUNCATEs have left so far.
  if (job->requested && job->kind == Job::Kind::repair) edit(event.table)->keeps_truncated = false;
}

void JobTransitions::operator()(const JobAdvanced& event) {
  if (Job* const job = edit_job(event.table, event.job.id)) {
    const Job before = std::exchange(*job, event.job);
    job->is_outdated = before.is_outdated;
    job->error.clear();
  }
}

void JobTransitions::operator()(const JobPostponed& event) {
  if (Job* const job = edit_job(event.table, event.id)) job->error = event.error;
}

void JobTransitions::operator()(const JobEnded& event) {
  const Job* const ended = edit_job(event.table, event.id);
  if (ended == nullptr) return;
  TableState& table = *edit(event.table);
  const bool reads_all = ended->where.empty() && !ended->scrubs && !leaves_unread(table, *ended);
  if (event.failure.empty() && reads_all) note_read(table, ended->is_outdated);
  // With the last job, the stream has passed all that was logged before another table took the name.
  if (table.jobs.size() == 1) table.other_definitions.clear();
  const bool has_sent_unjudged = table.behind == behind_trimmed_topic && ended->kind == Job::Kind::backfill &&
                                 reads_all && event.failure.empty();
  if ((event.ends_lag || has_sent_unjudged) && !ended->is_outdated) {
    table.behind.clear();
    table.cancelled_scrub.clear();
    if (table.verification && table.verification->differs()) table.verification->is_repaired = true;
  }
  std::erase_if(table.jobs, [&](const Job& job) { return job.id == event.id; });
  end_idle_pause(table);
  if (!event.failure.empty()) note_failure(table, event.id, event.failure);
  if (event.forgets_table && !table.is_captured() && table.jobs.empty())
    state_.edit_tables().erase(event.table);
}

void JobTransitions::operator()(const OutboxRowsSent& event) {
  store_outbox_news(event.table, event.news, state_);
}

void JobTransitions::operator()(const OutboxReadGivenUp& event) {
  if (TableState* const table = edit(event.table)) give_up_outbox_read(event.table, *table);
}

const TableState* JobTransitions::find(const TableName& name) const {
  const auto found = state_.tables().find(name);
  return found == state_.tables().end() ? nullptr : &found->second;
}

TableState* JobTransitions::edit(const TableName& name) {
  return find(name) ? &state_.edit_tables().at(name) : nullptr;
}

Job* JobTransitions::edit_job(const TableName& table, const std::string& id) {
  if (find_job(state_.tables(), table, id) == nullptr) return nullptr;
  return &*std::ranges::find(edit(table)->jobs, id, &Job::id);
}

}  // namespace table_event

bool awaits_first_read(const TableState& table) {
  return std::ranges::any_of(table.jobs, [](const Job& job) {
    return table_event::is_first_read(job) && !job.has_begun && job.after.empty();
  });
}

bool lacks_rows(const TableState& table) {
  return table.unread != Unread::no || !table.behind.empty();
}

bool leaves_unread(const TableState& table, const Job& job) {
  return table.unread != Unread::no && !job.requested && !job.scrubs;
}

bool has_own_repair(const TableState& table) {
  return std::ranges::any_of(table.jobs, table_event::is_own_repair);
}

}  // namespace tailrace
