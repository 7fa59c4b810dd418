#include "pipeline/tables/transitions.h"

#include <utility>
#include "base/hash.h"
#include "base/log.h"
#include "pipeline/tables/drift.h"
#include "pipeline/tables/job_transitions.h"
#include "pipeline/tables/logged_statements.h"

namespace tailrace {
namespace table_event {
namespace {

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
                   .was_read = read != FirstRead::none && read != FirstRead::skipped};
  if (read == FirstRead::skipped) table.unread = Unread::by_rule;
  table.keeps_truncated = read == FirstRead::none;  // Another tool may have written its topic.
  if (read == FirstRead::snapshot) table.snapshot.emplace();
  if (read == FirstRead::backfill) table.jobs.push_back({.kind = Job::Kind::backfill, .id = random_id()});
  if (read == FirstRead::repair) mark_stale(table, first_repair_reason);
  return table;
}

class Transitions : public JobTransitions {
 public:
  using JobTransitions::JobTransitions;
  using JobTransitions::operator();

  void operator()(const Deselected& event) { state().edit_tables().erase(event.table); }

  void operator()(const Resumed& event) {
    TableState* const table = edit(event.table);
    if (table != nullptr && table->is_captured() && !table->snapshot && table->jobs.empty())
      table->is_new = false;
    // A release that stored no `was_read` did not note the TRUNCATEs that it skipped either.
    if (table != nullptr && !table->was_read && table->unread == Unread::no) table->keeps_truncated = true;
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
    if (before != nullptr && before->keeps_truncated) table.keeps_truncated = true;
    state().edit_tables()[event.table] = std::move(table);
  }

  void operator()(const TopicInherited& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr || !table->snapshot || state().checkpoint.snapshot_only) return;
    table->keeps_truncated = true;
    table->jobs.push_back({.kind = Job::Kind::repair,
                           .id = random_id(),
                           .reason = "its topic has records from before its first snapshot",
                           .only_removes_own = true});
  }

  void operator()(const Found& event) {
    TableState* const table = edit(event.table);
    if (table != nullptr && event.read == FirstRead::skipped) {
      const bool is_same = table->id == event.facts.id;
      table->unread = Unread::by_rule;
      if (is_same && !table->awaits_compaction) table->jobs.clear();
      capture_again(*table, event.facts, is_same ? "" : "another table has taken its name");
    } else if (table != nullptr) {
      capture_again(*table, event.facts, "the log showed it before the catalog did");
    } else {
      state().edit_tables()[event.table] = new_record(event.facts, event.read);
      take_early_definition(event.table);
    }
  }

  void operator()(const Changed& event) {
    // A job may have removed the record since the catalog was looked at.
    if (find(event.table) == nullptr)
      state().edit_tables()[event.table] = new_record(event.facts, FirstRead::none);
    capture_again(*edit(event.table), event.facts, event.why_stale);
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
      TableState& record = state().edit_tables()[event.table] = new_record(event.facts, FirstRead::none);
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
    table->keeps_truncated = false;  // All keys of the old form go.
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
    if (event.has_topic && !state().checkpoint.snapshot_only) mark_stale(*table, "it is gone");
  }

  // A table that comes and goes between two looks at the catalog is known only to the log. It gets a record
  // here if its keys must be deleted when it goes.
  void operator()(const Written& event) {
    const TableState* const known = find(event.table);
    const bool is_captured = known != nullptr && known->is_captured();
    if (is_captured ? known->id == event.facts.id : !event.deletes_on_drop) return;
    if (known == nullptr) state().edit_tables()[event.table] = new_record(event.facts, FirstRead::none);
    TableState& table = *edit(event.table);
    if (known == nullptr || table.status == TableStatus::gone) table.status = TableStatus::unlisted;
    table.is_new = true;
    mark_stale(table, "the log has shown another table of its name than the catalog");
  }

  void operator()(const Defined& event) {
    constexpr std::size_t early_max = 10'000;
    const TableState* const table = find(event.table);
    if (table == nullptr) {
      if (state().early_definitions.size() == early_max) state().early_definitions.clear();
      state().early_definitions[event.table] = {event.id.value_or(""), event.definition};
    } else if (event.id && event.id != table->id) {
      edit(event.table)->other_definitions[*event.id] = event.definition;
    } else if (table->definition != event.definition) {
      edit(event.table)->definition = event.definition;
    }
  }

  void operator()(const NameReused& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr) return;
    const bool was_new = std::exchange(table->is_new, true);
    set_key_owner(*table, event.key_owner);
    // The statement that removed the earlier table may have ordered a read, which now counts as a first one.
    if (!was_new && table->snapshot && table->key.empty())
      mark_stale(*table, "another table has taken its name");
  }

  void operator()(const WentStale& event) {
    const TableState* const table = find(event.table);
    if (table == nullptr || !table->is_captured()) return;
    Drift drift = event.drift;
    if (is_explained(drift, *table)) return;
    if (!event.is_mended || table->unread != Unread::no) {
      std::vector<std::string> unless =
          table->behind.empty() ? drift.unless_logged : table->behind_unless_logged;
      if (!table->behind.empty()) add_cause(unless, drift);
      mark_behind(event.table, *edit(event.table), drift.reason);
      TableState& behind = *edit(event.table);
      behind.behind_unless_logged = std::move(unless);
      // Keys that the stream has sent may be gone, and a first read removes none, however late it begins.
      if (drift.extent == Drift::Extent::some_rows && !behind.key.empty()) {
        for (Job& job : behind.jobs) job.is_outdated = job.is_outdated || is_first_read(job);
      }
      return;
    }
    if (state().checkpoint.snapshot_only) return;
    Job* const job = mark_stale(*edit(event.table), drift);
    if (job != nullptr) job->awaits_catalog = event.is_from_log && event.drift.is_schema_change;
    if (job != nullptr || table->key.empty())
      log::warning("{} will be repaired: {}", event.table.dotted(), event.drift.reason);
  }

  void operator()(const ColumnsLogged& event) {
    const TableName& name = event.shape->name;
    const TableState* const table = find(name);
    if (table == nullptr || table->id != event.shape->id) return;
    if (std::optional<Drift> drift = note_logged_columns(edit(name)->fingerprint, *event.shape))
      (*this)(WentStale{name, std::move(*drift), event.is_mended});
  }

  void operator()(const Truncated& event) {
    const TableState* const table = find(event.table);
    if (table == nullptr) return;
    // The rows that a repair could not judge are gone.
    const bool ends_lag = event.has_event && table->behind == behind_trimmed_topic;
    if (event.xid != 0) note_statement(*edit(event.table), truncate_statement(event.xid));
    if (ends_lag) edit(event.table)->behind.clear();
  }

  void operator()(const ColumnsReplaced& event) {
    TableState* const table = edit(event.table);
    if (table == nullptr) return;
    for (const std::string& column : event.added) note_statement(*table, add_column_statement(column));
    if (std::optional<Drift> drift = replace_columns(table->fingerprint, event.dropped, event.added))
      (*this)(WentStale{event.table, std::move(*drift), event.is_mended});
  }

 private:
  // What the log has shown of a table wins over the catalog's first guess.
  void take_early_definition(const TableName& name) {
    if (auto early = state().early_definitions.extract(name))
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
    if (!why_stale.empty() && !state().checkpoint.snapshot_only) mark_stale(table, why_stale);
  }
};

}  // namespace
}  // namespace table_event

void apply_events(const TableEvents& events, State& state) {
  for (const TableEvent& event : events) std::visit(table_event::Transitions(state), event);
}

}  // namespace tailrace
