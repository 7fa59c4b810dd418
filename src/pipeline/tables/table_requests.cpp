#include "pipeline/tables/table_requests.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/hash.h"
#include "base/log.h"
#include "config/condition.h"
#include "pipeline/tables/job_transitions.h"
#include "pipeline/tables/transitions.h"

namespace tailrace::table_event {
namespace {

constexpr const char* first_read_cancelled = "its first read was cancelled";
constexpr const char* outbox_read_given_up =
    "its first read was given up, since it could not tell which rows had made an event; a backfill sends "
    "them all, and `snapshot: never` does without the older ones";

bool reads_first(const Job& job) {
  return is_first_read(job) || job.reason == first_repair_reason;
}

// A table with no key has a snapshot in place of each repair too.
bool is_in_first_read(const TableState& table) {
  return (table.snapshot && (table.is_new || !table.key.empty())) ||
         std::ranges::any_of(table.jobs, reads_first);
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

void order_requested(TableState& table, const Request& request, bool snapshot_only) {
  constexpr std::size_t jobs_max = 64;
  // Otherwise the catalog could show the cause again once the job has begun, and the table would stay behind.
  const bool awaits_catalog = !table.behind.empty();
  const bool reads_all = request.kind == Request::Kind::backfill && request.where.empty();
  if (!table.is_captured()) {
    note_failure(table, request.id, "the table is not being captured");
  } else if (reads_all && (table.key.empty() || snapshot_only) && lacks_rows(table)) {
    // A snapshot takes a new attempt, where `snapshot: never` would end this one as a new table's first read.
    if (!table.snapshot && table.jobs.empty()) table.is_new = false;
    if (!table.snapshot) table.snapshot.emplace();
    note_read(table);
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

void pause_work(const TableName& name, TableState& table, bool snapshot_only) {
  if (table.is_paused || !table.is_captured() || (table.jobs.empty() && !table.snapshot)) return;
  log::info("the work on {} is paused", name.dotted());
  table.is_paused = true;
  // The stream will be running when it resumes, and would have to stand still for a snapshot.
  if (table.snapshot && !table.key.empty() && !snapshot_only) give_up_snapshot(table);
}

void resume_work(const TableName& name, TableState& table) {
  if (table.is_paused) log::info("the work on {} goes on", name.dotted());
  table.is_paused = false;
}

// Why the table is behind if its work ends now, or an empty text.
std::string loss_by_cancelling(const TableState& table) {
  for (const Job& job : table.jobs) {
    if (!job.reason.empty()) return "a repair was cancelled, whose cause was: " + job.reason;
    if (job.kind == Job::Kind::repair) return "a repair was cancelled";
  }
  if (is_in_first_read(table)) return table.behind.empty() ? first_read_cancelled : table.behind;
  return table.snapshot ? "its read was cancelled" : "";
}

void cancel_work(const TableName& name, TableState& table, const Requested& event) {
  if (!table.is_captured()) return;  // Its job applies tables.on_drop.
  // Without its job the table could take any key for ever, or its topic would stay uncompacted.
  if (!table.jobs.empty() && (table.may_rekey || table.awaits_compaction)) {
    log::error("the work on {} is not cancelled, since its key is being changed", name.dotted());
    note_failure(table, event.request.id, "its key is being changed; let its job begin, and cancel it then");
    return;
  }
  std::string loss = loss_by_cancelling(table);
  if (const auto demands = event.unscrubbed.find(name); demands != event.unscrubbed.end()) {
    table.cancelled_scrub = demands->second;
    loss = "a repair was cancelled, and its records may still hold values that are hidden now";
  }
  if (is_in_first_read(table)) {
    table.unread = Unread::cancelled;
    table.was_read = false;
  }
  table.snapshot.reset();
  fail_jobs(table, "it was cancelled", [](const Job&) { return true; });
  if (!loss.empty()) mark_behind(name, table, loss);
}

}  // namespace

void take_request(const Requested& event, State& state) {
  const Request& request = event.request;
  const bool snapshot_only = state.checkpoint.snapshot_only;
  const std::string refusal = refusal_of(request, state.tables());
  if (!refusal.empty()) log::error("a request failed: {}", refusal);
  for (const TableName& name : request.tables) {
    if (!state.tables().contains(name)) continue;
    TableState& table = state.edit_tables().at(name);
    switch (request.kind) {
      case Request::Kind::backfill:
      case Request::Kind::repair:
        if (refusal.empty()) {
          order_requested(table, request, snapshot_only);
        } else {
          note_failure(table, request.id, refusal);
        }
        break;
      case Request::Kind::cancel:
        fail_jobs(table, "it was cancelled",
                  [](const Job& job) { return job.kind == Job::Kind::backfill && job.requested; });
        break;
      case Request::Kind::cancel_all:
        cancel_work(name, table, event);
        break;
      case Request::Kind::pause:
        pause_work(name, table, snapshot_only);
        break;
      case Request::Kind::resume:
        resume_work(name, table);
        break;
    }
  }
}

void skip_first_read(const TableName& name, TableState& table) {
  if (table.unread == Unread::by_rule || (table.unread == Unread::no && !is_in_first_read(table))) return;
  log::info("{} is read no further, since a rule says `snapshot: never`", name.dotted());
  table.unread = Unread::by_rule;
  table.was_read = false;
  table.snapshot.reset();
  fail_jobs(table, {}, is_first_read);  // A repair stays, finds the table unread, and leaves it behind.
  if (table.behind == first_read_cancelled || table.behind == outbox_read_given_up) table.behind.clear();
}

void give_up_outbox_read(const TableName& name, TableState& table) {
  table.unread = Unread::cancelled;
  table.was_read = false;
  table.snapshot.reset();
  fail_jobs(table, {}, [](const Job& job) { return job.kind == Job::Kind::backfill && !job.requested; });
  mark_behind(name, table, outbox_read_given_up);
}

void make_up_first_read(const TableName& name, TableState& table, bool by_snapshot) {
  table.unread = Unread::no;
  table.was_read = true;
  if (!table.is_captured()) return;  // It is repaired when it is captured again.
  log::info("{} is read now, since no rule says `snapshot: never` any more", name.dotted());
  if (by_snapshot) {
    table.snapshot.emplace();
  } else if (table.behind.empty()) {
    table.jobs.push_back({.kind = Job::Kind::backfill, .id = random_id()});
  } else {
    mark_stale(table, table.behind);
  }
}

void note_read(TableState& table, bool is_outdated) {
  table.was_read = true;
  table.unread = Unread::no;
  if (table.behind == first_read_cancelled && !is_outdated) table.behind.clear();
}

}  // namespace tailrace::table_event
