#include "pipeline/tables/job_transitions.h"

#include <fmt/core.h>
#include <algorithm>
#include <utility>
#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "pipeline/tables/transitions.h"
#include "config/condition.h"

namespace tailrace {
namespace table_event {
namespace {

bool is_own_repair(const Job& job) {
  return job.kind == Job::Kind::repair && !job.requested && !job.only_removes_own;
}

bool is_first_read(const Job& job) {
  return job.kind == Job::Kind::backfill && !job.requested && job.reason.empty();
}

void note_failure(TableState& table, const std::string& id, const std::string& reason) {
  constexpr std::size_t failures_kept = 4;
  table.failures.push_back({id, reason});
  if (table.failures.size() > failures_kept) table.failures.erase(table.failures.begin());
}

// Why the request cannot be taken, or an empty text. Its condition would be stored with each of its tables.
std::string refusal_of(const Request& request, const TableStates& tables) {
  constexpr std::size_t stored_bytes_max = std::size_t{2} << 20U;
  if (request.where.empty() || request.kind != Request::Kind::backfill) return {};
  try {
    parse_condition(request.where);
  } catch (const BadCondition& error) {
    return fmt::format("the backfill's condition is refused {}; fix: {}", error.what(), condition_fix);
  }
  std::size_t bytes = request.where.size() * request.tables.size();
  for (const auto& [name, table] : tables) {
    for (const Job& job : table.jobs) bytes += job.where.size();
  }
  if (bytes <= stored_bytes_max) return {};
  return "the conditions of all waiting backfills would pass 2 MiB; fix: ask for fewer tables at a time";
}

void take_request(TableState& table, const Request& request, const std::string& refusal) {
  constexpr std::size_t jobs_max = 64;
  // Otherwise the catalog could show the cause again once the job has begun, and the table would stay behind.
  const bool awaits_catalog = !table.behind.empty();
  if (request.kind == Request::Kind::cancel) {
    fail_jobs(table, "it was cancelled",
              [](const Job& job) { return job.kind == Job::Kind::backfill && job.requested; });
  } else if (!refusal.empty()) {
    note_failure(table, request.id, refusal);
  } else if (!table.is_captured()) {
    note_failure(table, request.id, "the table is not being captured");
  } else if (table.key.empty()) {
    note_failure(table, request.id, "the table has no key");
  } else if (table.jobs.size() >= jobs_max) {
    note_failure(table, request.id, "64 jobs are waiting for the table already");
  } else if (request.kind == Request::Kind::repair) {
    table.jobs.push_back(
        {.kind = Job::Kind::repair, .id = request.id, .requested = true, .awaits_catalog = awaits_catalog});
  } else {
    table.jobs.push_back(
        {.id = request.id, .requested = true, .where = request.where, .awaits_catalog = awaits_catalog});
  }
}

}  // namespace

Job* order_job(TableState& table, const Drift& drift) {
  const Job::Kind kind = drift.extent == Drift::Extent::every_row ? Job::Kind::backfill : Job::Kind::repair;
  // A job that has yet to begin covers this cause too. A repair does all that a backfill would. A first read
  // stays one, since some tables can be read but not repaired.
  const auto covers = [&](const Job& job) {
    if (is_first_read(job) && kind == Job::Kind::repair) return false;
    return !job.requested && !job.scrubs && !job.only_removes_own && !job.has_begun && job.after.empty();
  };
  if (const auto job = std::ranges::find_if(table.jobs, covers); job != table.jobs.end()) {
    if (kind == Job::Kind::repair) job->kind = kind;
    if (job->kind == kind && !job->reason.empty()) job->reason = drift.reason;
    return nullptr;
  }
  return &table.jobs.emplace_back(Job{.kind = kind, .id = random_id(), .reason = drift.reason});
}

Job* mark_stale(TableState& table, const Drift& drift) {
  if (!table.key.empty()) return order_job(table, drift);
  if (table.is_captured()) table.snapshot.emplace();
  return nullptr;
}

Job* mark_stale(TableState& table, std::string reason) {
  return mark_stale(table, Drift{.reason = std::move(reason)});
}

void mark_behind(const TableName& name, TableState& table, const std::string& reason) {
  if (table.behind.empty())
    log::warning("{} is behind, and is not repaired unasked: {}", name.dotted(), reason);
  table.behind = reason;
  for (Job& job : table.jobs) job.is_outdated = job.has_begun || !job.after.empty();
}

void fail_jobs(TableState& table, const std::string& reason, bool (*ends)(const Job&)) {
  for (const Job& job : table.jobs) {
    if (job.requested && ends(job)) note_failure(table, job.id, reason);
  }
  std::erase_if(table.jobs, ends);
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
  TableState& table = state_.edit_tables().at(event.table);
  const SnapshotProgress left = *std::exchange(table.snapshot, std::nullopt);
  table.jobs.push_back({.kind = Job::Kind::backfill,
                        .id = random_id(),
                        .after = left.ranges.empty() ? KeyCursor() : left.ranges.front().after,
                        .key_order = left.key_order});
}

void JobTransitions::operator()(const Requested& event) {
  const std::string refusal = refusal_of(event.request, state_.tables());
  if (!refusal.empty()) log::error("a request failed: {}", refusal);
  for (const TableName& name : event.request.tables) {
    if (TableState* const table = edit(name)) take_request(*table, event.request, refusal);
  }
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
  if (Job* const job = edit_job(event.table, event.id)) job->has_begun = true;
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
  if (event.failure.empty() && ended->where.empty() && !ended->scrubs) table.was_read = true;
  // With the last job, the stream has passed all that was logged before another table took the name.
  if (table.jobs.size() == 1) table.other_definitions.clear();
  if (event.ends_lag && !ended->is_outdated) table.behind.clear();
  std::erase_if(table.jobs, [&](const Job& job) { return job.id == event.id; });
  if (!event.failure.empty()) note_failure(table, event.id, event.failure);
  if (event.forgets_table && !table.is_captured() && table.jobs.empty())
    state_.edit_tables().erase(event.table);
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

bool has_own_repair(const TableState& table) {
  return std::ranges::any_of(table.jobs, table_event::is_own_repair);
}

}  // namespace tailrace
