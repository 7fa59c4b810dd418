#include "pipeline/tables/transitions.h"

#include <fmt/core.h>
#include <algorithm>
#include <utility>
#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "pipeline/tables/drift.h"
#include "transform/condition.h"

namespace tailrace {
namespace table_event {
namespace {

bool is_own_repair(const Job& job) {
  return job.kind == Job::Kind::repair && !job.requested && !job.only_removes_own;
}

bool is_first_read(const Job& job) {
  return job.kind == Job::Kind::backfill && !job.requested && job.reason.empty();
}

// Returns the job if it is a new one.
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

// Has the table's topic brought in line with it: by a job, or if it has no key by a new snapshot. Returns the
// job if it is a new one.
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

void set_key_owner(TableState& table, std::string_view id) {
  table.key_owner = id == table.id ? std::nullopt : std::optional<std::string>(id);
}

TableState new_record(const Facts& facts, FirstRead read) {
  TableState table{.id = facts.id,
                   .key = facts.key,
                   .key_signature = facts.key_signature,
                   .parts = facts.parts,
                   .is_new = true,
                   .hides_key = facts.hides_key,
                   .definition = facts.definition,
                   .fingerprint = facts.fingerprint,
                   .was_read = read != FirstRead::none};
  if (read == FirstRead::snapshot) table.snapshot.emplace();
  if (read == FirstRead::backfill) table.jobs.push_back({.kind = Job::Kind::backfill, .id = random_id()});
  if (read == FirstRead::repair) mark_stale(table, "its topic may hold rows that are gone");
  return table;
}

void note_failure(TableState& table, const std::string& id, const std::string& reason) {
  constexpr std::size_t failures_kept = 4;
  table.failures.push_back({id, reason});
  if (table.failures.size() > failures_kept) table.failures.erase(table.failures.begin());
}

// Ends the jobs for which `ends` holds, and keeps the reason for the commands that wait for them.
void fail_jobs(TableState& table, const std::string& reason, bool (*ends)(const Job&)) {
  for (const Job& job : table.jobs) {
    if (job.requested && ends(job)) note_failure(table, job.id, reason);
  }
  std::erase_if(table.jobs, ends);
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

class Transitions {
 public:
  explicit Transitions(State& state) : state_(state) {}

  void operator()(const Deselected& event) { state_.edit_tables().erase(event.table); }

  void operator()(const Resumed& event) {
    TableState* const table = edit(event.table);
    if (table != nullptr && table->is_captured() && !table->snapshot && table->jobs.empty())
      table->is_new = false;
  }

  void operator()(const KeyHidingChecked& event) {
    if (TableState* const table = edit(event.table)) table->hides_key = event.hides_key;
  }

  void operator()(const BacklogBlanked& event) {
    TableState* const table = edit(event.table);
    if (table != nullptr && !table->key.empty())
      mark_stale(*table, "the backlog lacks a column that was hidden");
  }

  void operator()(const Begun& event) {
    const TableState* const before = find(event.table);
    TableState table = new_record(event.facts, event.read);
    table.is_new = before == nullptr || before->is_new || before->id != event.facts.id;
    state_.edit_tables()[event.table] = std::move(table);
  }

  void operator()(const TopicInherited& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr || !table->snapshot || state_.checkpoint.snapshot_only) return;
    table->jobs.push_back({.kind = Job::Kind::repair,
                           .id = random_id(),
                           .reason = "its topic has records from before its first snapshot",
                           .only_removes_own = true});
  }

  void operator()(const Found& event) {
    if (TableState* const table = edit(event.table)) {
      capture_again(*table, event.facts, "the log showed it before the catalog did");
    } else {
      state_.edit_tables()[event.table] = new_record(event.facts, event.read);
      take_early_definition(event.table);
    }
  }

  void operator()(const Changed& event) {
    // A job may have removed the record since the catalog was looked at.
    if (find(event.table) == nullptr)
      state_.edit_tables()[event.table] = new_record(event.facts, FirstRead::none);
    capture_again(*edit(event.table), event.facts, event.why_stale);
  }

  void operator()(const CatalogSeen& event) {
    if (Job* const job = edit_job(event.table, event.job_id)) job->awaits_catalog = false;
  }

  void operator()(const TopicSeen& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr) return;
    const std::string before = std::exchange(table->topic_id, event.topic_id);
    if (!before.empty() && before != event.topic_id)
      (*this)(WentStale{event.table, Drift{.reason = "its topic was deleted and made again"}});
  }

  void operator()(const Rekeyed& event) {
    if (find(event.table) == nullptr) {
      TableState& record = state_.edit_tables()[event.table] = new_record(event.facts, FirstRead::none);
      record.status = TableStatus::unlisted;
    }
    TableState* const table = edit(event.table);
    log::warning("{} has another key from here on, and will be repaired", event.table.dotted());
    set_key_owner(*table, event.facts.id);
    table->awaits_compaction = !event.facts.key.empty() && (table->awaits_compaction || event.is_first_key);
    table->snapshot.reset();
    table->key = event.facts.key;
    table->key_signature = event.facts.key_signature;
    table->hides_key = event.facts.hides_key;
    mark_stale(*table, "it has another key");
  }

  void operator()(const RekeyAllowed& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr) return;
    table->may_rekey = true;
    if (table->key.empty()) table->snapshot.reset();
    order_job(*table, Drift{.reason = "it may have another key"});
  }

  void operator()(const RekeyEnded& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr) return;
    table->may_rekey = false;
    if (!table->key.empty()) return;
    fail_jobs(*table, "the table has no key", [](const Job&) { return true; });
    mark_stale(*table, "it has no key");
  }

  void operator()(const KeyInherited& event) {
    if (TableState* const table = edit(event.table)) set_key_owner(*table, event.id);
  }

  void operator()(const KeyMissed& event) {
    (*this)(WentStale{event.table, Drift{.reason = "it was written while it had no key"}});
  }

  void operator()(const TopicCompacted& event) {
    if (TableState* const table = edit(event.table)) table->awaits_compaction = false;
  }

  void operator()(const GapSeen& event) {
    TableState* const table = edit(event.table);
    if (table != nullptr && table->is_captured()) table->status = TableStatus::interrupted;
  }

  void operator()(const Lost& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr) return;
    table->status = TableStatus::gone;
    table->snapshot.reset();
    table->is_new = false;
    fail_jobs(*table, "the table is no longer captured", [](const Job&) { return true; });
    // This repair waits for the table's last changes, and then does what tables.on_drop says.
    if (event.has_topic && !state_.checkpoint.snapshot_only) mark_stale(*table, "it is gone");
  }

  // A table that comes and goes between two looks at the catalog is known only to the log. It gets a record
  // here if its keys must be deleted when it goes.
  void operator()(const Written& event) {
    const TableState* const known = find(event.table);
    const bool is_captured = known != nullptr && known->is_captured();
    if (is_captured ? known->id == event.facts.id : !event.deletes_on_drop) return;
    if (known == nullptr) state_.edit_tables()[event.table] = new_record(event.facts, FirstRead::none);
    TableState& table = *edit(event.table);
    if (known == nullptr || table.status == TableStatus::gone) table.status = TableStatus::unlisted;
    table.is_new = true;
    mark_stale(table, "the log has shown another table of its name than the catalog");
  }

  void operator()(const Defined& event) {
    constexpr std::size_t early_max = 10'000;
    const TableState* const table = find(event.table);
    if (table == nullptr) {
      if (state_.early_definitions.size() == early_max) state_.early_definitions.clear();
      state_.early_definitions[event.table] = {event.id.value_or(""), event.definition};
    } else if (event.id && event.id != table->id) {
      edit(event.table)->other_definitions[*event.id] = event.definition;
    } else if (table->definition != event.definition) {
      edit(event.table)->definition = event.definition;
    }
  }

  void operator()(const NameReused& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr) return;
    table->is_new = true;
    set_key_owner(*table, earlier_table);
  }

  void operator()(const WentStale& event) {
    const TableState* const table = find(event.table);
    if (table == nullptr || !table->is_captured()) return;
    if (!event.is_mended) {
      mark_behind(event.table, *edit(event.table), event.drift.reason);
      return;
    }
    if (state_.checkpoint.snapshot_only) return;
    Job* const job = mark_stale(*edit(event.table), event.drift);
    if (job != nullptr) job->awaits_catalog = event.is_from_log && event.drift.is_schema_change;
    if (job != nullptr || table->key.empty())
      log::warning("{} will be repaired: {}", event.table.dotted(), event.drift.reason);
  }

  void operator()(const ColumnsReplaced& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr) return;
    if (std::optional<Drift> drift = replace_columns(table->fingerprint, event.dropped, event.added))
      (*this)(WentStale{event.table, std::move(*drift), event.is_mended});
  }

  void operator()(const SnapshotPlanned& event) {
    TableState& table = state_.edit_tables().at(event.table);
    table.snapshot = event.progress;
    if (table.key.empty()) table.behind.clear();  // Such a table is always read from its start.
  }

  void operator()(const RangeRead& event) {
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

  void operator()(const SnapshotGivenUp& event) {
    TableState& table = state_.edit_tables().at(event.table);
    const SnapshotProgress left = *std::exchange(table.snapshot, std::nullopt);
    table.jobs.push_back({.kind = Job::Kind::backfill,
                          .id = random_id(),
                          .after = left.ranges.empty() ? KeyCursor() : left.ranges.front().after,
                          .key_order = left.key_order});
  }

  void operator()(const Requested& event) {
    const std::string refusal = refusal_of(event.request, state_.tables());
    if (!refusal.empty()) log::error("a request failed: {}", refusal);
    for (const TableName& name : event.request.tables) {
      if (TableState* const table = edit(name)) take_request(*table, event.request, refusal);
    }
  }

  void operator()(const ScrubNeeded& event) {
    TableState* const table = edit(event.table);
    if (table != nullptr && !has_own_repair(*table))
      table->jobs.push_back({.kind = Job::Kind::repair,
                             .id = random_id(),
                             .scrubs = true,
                             .reason = "its records may hold values that are hidden now"});
  }

  void operator()(const JobBegun& event) {
    if (Job* const job = edit_job(event.table, event.id)) job->has_begun = true;
  }

  void operator()(const JobAdvanced& event) {
    if (Job* const job = edit_job(event.table, event.job.id)) {
      const Job before = std::exchange(*job, event.job);
      job->is_outdated = before.is_outdated;
      job->error.clear();
    }
  }

  void operator()(const JobPostponed& event) {
    if (Job* const job = edit_job(event.table, event.id)) job->error = event.error;
  }

  void operator()(const JobEnded& event) {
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

 private:
  // What the log has shown of a table wins over the catalog's first guess.
  void take_early_definition(const TableName& name) {
    if (auto early = state_.early_definitions.extract(name))
      (*this)(Defined{name, early.mapped().second, early.mapped().first});
  }

  // The key stays as it is stored, since that is the one which the topic has.
  void capture_again(TableState& table, const Facts& facts, const std::string& why_stale) const {
    table.status = TableStatus::captured;
    table.is_new = table.is_new || table.id != facts.id;
    table.parts = facts.parts;
    // The catalog may be ahead of the log, so its definition is only a first guess.
    if (table.id != facts.id) {
      if (!table.definition.empty()) table.other_definitions[table.id] = std::move(table.definition);
      auto logged = table.other_definitions.extract(facts.id);
      table.definition = logged ? std::move(logged.mapped()) : "";
    }
    if (table.definition.empty()) table.definition = facts.definition;
    const std::string key_owner = table.key_owner.value_or(table.id);
    table.id = facts.id;
    set_key_owner(table, key_owner);
    table.fingerprint = next_fingerprint(table.fingerprint, facts.fingerprint);
    if (!why_stale.empty() && !state_.checkpoint.snapshot_only) mark_stale(table, why_stale);
  }

  const TableState* find(const TableName& name) const {
    const auto found = state_.tables().find(name);
    return found == state_.tables().end() ? nullptr : &found->second;
  }

  TableState* edit(const TableName& name) { return find(name) ? &state_.edit_tables().at(name) : nullptr; }

  Job* edit_job(const TableName& table, const std::string& id) {
    if (find_job(state_.tables(), table, id) == nullptr) return nullptr;
    return &*std::ranges::find(edit(table)->jobs, id, &Job::id);
  }

  State& state_;
};

}  // namespace
}  // namespace table_event

void apply_events(const TableEvents& events, State& state) {
  for (const TableEvent& event : events) std::visit(table_event::Transitions(state), event);
}

bool awaits_first_read(const TableState& table) {
  return std::ranges::any_of(table.jobs, [](const Job& job) {
    return table_event::is_first_read(job) && !job.has_begun && job.after.empty();
  });
}

bool has_own_repair(const TableState& table) {
  return std::ranges::any_of(table.jobs, table_event::is_own_repair);
}

}  // namespace tailrace
