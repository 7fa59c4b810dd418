#include "pipeline/tables/jobs.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"
#include "base/log.h"
#include "transform/condition.h"

namespace tailrace {
namespace {

constexpr std::size_t jobs_per_table_max = 64;

bool is_own_repair(const Job& job) {
  return job.kind == Job::Kind::repair && !job.requested;
}

void note_failure(TableState& table, const std::string& id, const std::string& reason) {
  constexpr std::size_t failures_kept = 4;
  table.failures.push_back({id, reason});
  if (table.failures.size() > failures_kept) table.failures.erase(table.failures.begin());
}

// Why the request cannot be taken, or nothing. Its condition is stored with each of its tables.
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

void take_for_table(TableState& table, const Request& request, const std::string& refusal) {
  if (request.kind == Request::Kind::cancel) {
    fail_jobs(table, "it was cancelled",
              [](const Job& job) { return job.kind == Job::Kind::backfill && job.requested; });
  } else if (!refusal.empty()) {
    note_failure(table, request.id, refusal);
  } else if (table.absent || table.key.empty()) {
    note_failure(table, request.id,
                 table.absent ? "the table is not being captured" : "the table has no key");
  } else if (table.jobs.size() >= jobs_per_table_max) {
    note_failure(table, request.id, "64 jobs are waiting for the table already");
  } else {
    table.jobs.push_back(
        {.kind = request.kind == Request::Kind::repair ? Job::Kind::repair : Job::Kind::backfill,
         .id = request.id,
         .requested = true,
         .where = request.kind == Request::Kind::backfill ? request.where : ""});
  }
}

}  // namespace

void mark_stale(TableState& table) {
  if (table.key.empty()) {
    if (!table.absent) table.snapshot.emplace();
    return;
  }
  // The first job may have begun, and then does not cover what happened since.
  const bool covered = table.jobs.size() > 1 && is_own_repair(table.jobs.back()) && !table.jobs.back().scrubs;
  if (!covered) table.jobs.push_back({.kind = Job::Kind::repair, .id = random_id()});
}

void TableNews::apply(State& state, bool clears) const {
  const auto is_captured = [&](const TableName& name) {
    return state.tables().contains(name) && !state.tables().at(name).absent;
  };
  for (const TableName& name : replaced) {
    if (state.tables().contains(name) && !state.tables().at(name).is_new)
      state.edit_tables().at(name).is_new = true;
  }
  for (const auto& [name, seen] : written) {
    if (is_captured(name) ? state.tables().at(name).id == seen.id : !clears) continue;
    const auto [entry, is_unknown] = state.edit_tables().try_emplace(name, seen);
    entry->second.absent = entry->second.absent || is_unknown;
    entry->second.is_new = true;
    mark_stale(entry->second);
  }
  for (const TableName& name : stale) {
    if (!is_captured(name)) continue;
    log::warning("{} will be repaired: its rows changed in a way that the log does not spell out",
                 name.dotted());
    mark_stale(state.edit_tables().at(name));
  }
}

bool has_own_repair(const TableState& table) {
  return std::ranges::any_of(table.jobs, is_own_repair);
}

void order_scrub(State& state, const TableName& table) {
  if (!state.tables().contains(table) || has_own_repair(state.tables().at(table))) return;
  state.edit_tables().at(table).jobs.push_back(
      {.kind = Job::Kind::repair, .id = random_id(), .scrubs = true});
}

bool backfill_in_place_of_snapshot(TableStates& tables) {
  bool any = false;
  for (auto& [name, table] : tables) {
    if (!table.snapshot || table.key.empty()) continue;
    const SnapshotProgress left = *std::exchange(table.snapshot, std::nullopt);
    table.jobs.push_back({.kind = Job::Kind::backfill,
                          .id = random_id(),
                          .after = left.ranges.empty() ? KeyCursor() : left.ranges.front().after,
                          .key_order = left.key_order});
    any = true;
  }
  return any;
}

void take_request(State& state, const Request& request) {
  const std::string refusal = refusal_of(request, state.tables());
  if (!refusal.empty()) log::error("a request failed: {}", refusal);
  for (const TableName& name : request.tables) {
    if (state.tables().contains(name)) take_for_table(state.edit_tables().at(name), request, refusal);
  }
}

void fail_jobs(TableState& table, const std::string& reason, const std::function<bool(const Job&)>& ends) {
  for (const Job& job : table.jobs) {
    if (job.requested && ends(job)) note_failure(table, job.id, reason);
  }
  std::erase_if(table.jobs, ends);
}

void update_job(State& state, const TableName& table, const std::string& id,
                const std::function<void(Job&)>& update) {
  if (find_job(state.tables(), table, id) == nullptr) return;
  update(*std::ranges::find(state.edit_tables().at(table).jobs, id, &Job::id));
}

void end_job(State& state, const TableName& table, const std::string& id, const std::string& failure) {
  if (find_job(state.tables(), table, id) == nullptr) return;
  TableState& entry = state.edit_tables().at(table);
  std::erase_if(entry.jobs, [&](const Job& job) { return job.id == id; });
  if (!failure.empty()) note_failure(entry, id, failure);
}

bool has_jobs(const TableStates& tables) {
  return std::ranges::any_of(tables, [](const auto& entry) { return !entry.second.jobs.empty(); });
}

}  // namespace tailrace
