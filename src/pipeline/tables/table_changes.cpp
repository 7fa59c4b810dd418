#include "pipeline/tables/table_changes.h"

#include <algorithm>
#include <set>
#include "base/log.h"
#include "config/table_rules.h"
#include "config/table_selection.h"
#include "model/part_marks.h"
#include "pipeline/tables/key_changes.h"
#include "pipeline/tables/outbox_rewrites.h"
#include "routing/field_checks.h"

namespace tailrace {
namespace {

using table_event::FirstRead;

std::vector<std::string> part_ids(const TableSchema& table) {
  std::vector<std::string> ids;
  ids.reserve(table.parts.size());
  for (const TablePart& part : table.parts) ids.push_back(part.id);
  std::ranges::sort(ids);
  return ids;
}

// Why its topic may no longer equal the table, or null.
const char* why_stale(const TableSchema& table, const TableState& stored) {
  if (stored.id != table.id) return "another table has taken its name";
  if (!stored.is_captured()) return "it is back";
  if (table.missed_changes) return "its topic may have missed changes";
  const auto brings_rows = [&](const TablePart& part) {
    return !part.is_logged && !std::ranges::binary_search(stored.parts, part.id);
  };
  const std::vector<std::string> ids = part_ids(table);
  const auto takes_rows = [&](const std::string& id) {
    return !id.starts_with(expendable_part_mark) && !std::ranges::binary_search(ids, id);
  };
  if (std::ranges::any_of(stored.parts, takes_rows) || std::ranges::any_of(table.parts, brings_rows))
    return "its partitions, or the rows that it publishes, have changed";
  return nullptr;
}

std::set<TableName> names_of(const std::vector<TablePtr>& tables) {
  std::set<TableName> names;
  for (const TablePtr& table : tables) names.insert(table->name);
  return names;
}

// The topics that a column now chooses for the table may have been another's, as before a rename. Its repair
// must cover them all, also those for which it has no rows.
void take_over_chosen_topics(const TableSchema& table, Router& router) {
  if (!router.topic_for(table).is_chosen) return;
  for (const auto& [name, chosen] : router.chosen_topics().all()) {
    if (router.topics().may_write_to(table.name, name) && !router.topics().may_write_to(chosen.table, name))
      router.chosen_topics().add(name, table.name);
  }
}

}  // namespace

void check_state_fits(const State& state, const Settings& settings) {
  if (!state.checkpoint.position) return;
  if (state.checkpoint.snapshot_only != (settings.snapshot.mode == SnapshotMode::only)) {
    throw Failure(
        state.checkpoint.snapshot_only
            ? "the stored state is from a run with snapshot.mode only, which kept no log to follow"
            : "snapshot.mode is only, but the stored state is from a pipeline that follows the log",
        "set snapshot.mode back, give this pipeline another name, or run `tailrace drop FILE --yes`");
  }
}

TableEvents events_at_start(const TableStates& stored, const Settings& settings) {
  const TableSelection selection(settings.tables);
  const TableRules rules(settings.tables);
  TableEvents events;
  for (const auto& [name, table] : stored) {
    if (selection.selects(name)) {
      events.emplace_back(table_event::Resumed{name});
      const TableRule rule = rules.rule_for(name);
      const bool skips = rule.skips_first_read.value_or(false);
      if (skips || table.unread == Unread::by_rule)
        events.emplace_back(table_event::ReadRuleSeen{name, skips, rule.outbox != nullptr});
    } else {
      log::info("{} left the configuration, and is no longer captured", name.dotted());
      events.emplace_back(table_event::Deselected{name});
    }
  }
  return events;
}

TableEvents receive_requests(TopicStore& topics, std::int64_t& read, Router& router) {
  TableEvents events;
  for (Request& request : topics.receive(read)) {
    table_event::Requested event{std::move(request)};
    for (const TableName& name : event.request.tables) {
      if (event.request.kind == Request::Kind::cancel_all && !router.hidden().is_scrubbed(name))
        event.unscrubbed[name] = router.hidden().demands_on(name);
    }
    events.emplace_back(std::move(event));
  }
  return events;
}

table_event::Facts facts_of(const TablePtr& table, Router& router) {
  return {.id = table->id,
          .key = table->key_names(),
          .key_signature = router.key_signature_of(table),
          .hides_key = router.transformer().hides_any(table->name, table->key_names()),
          .parts = part_ids(*table),
          .definition = table->definition,
          .fingerprint = fingerprint_of(*table, router)};
}

std::optional<Drift> drift_of(const TableSchema& table, const TableState& stored, Router& router) {
  if (const char* why = why_stale(table, stored)) return Drift{.reason = why};
  return drift_since(stored.fingerprint, fingerprint_of(table, router), table, router);
}

TableEvents CatalogComparer::begin_with(const std::vector<TablePtr>& found, const State& state) {
  const bool snapshots = settings_.snapshot.mode != SnapshotMode::never && !settings_.source.start_from;
  FirstRead read = snapshots ? FirstRead::snapshot : FirstRead::none;
  if (state.checkpoint.resync) read = FirstRead::repair;

  const auto is_unscrubbed = [&](const TableSchema& table) {
    return !router_.hidden().is_scrubbed(table.name);
  };
  const std::set<TableName> with_records = find_with_records(found, is_unscrubbed);
  TableEvents events;
  for (const TablePtr& table : found) {
    // A resync repairs a table that has been read, whatever its rule says.
    const auto known = state.tables().find(table->name);
    const bool was_read = state.checkpoint.resync && known != state.tables().end() && known->second.was_read;
    const bool skips = skips_first_read(*table) && !was_read;
    const bool is_left_alone = state.checkpoint.resync && !skips && known != state.tables().end() &&
                               !known->second.snapshot && table->key.empty() &&
                               !policy_.can_drift(table->name);
    table_event::Begun begun{table->name, facts_of(table, router_), skips ? FirstRead::skipped : read};
    if (is_left_alone) begun.read = FirstRead::none;
    events.emplace_back(std::move(begun));
    if (skips && state.checkpoint.resync) note_gap(*table, "a resync gave up changes to it", events);
    if (is_unscrubbed(*table) && !with_records.contains(table->name)) note_empty_topic(*table);
  }
  // After a resync, tables that are gone stay listed, so that tables.on_drop is applied to them.
  const std::set<TableName> present = names_of(found);
  for (const auto& [name, table] : state.tables()) {
    if (!state.checkpoint.resync && !present.contains(name))
      events.emplace_back(table_event::Deselected{name});
  }
  return events;
}

CatalogChanges CatalogComparer::compare(const TableStates& stored, const std::vector<TablePtr>& found,
                                        const std::vector<TableName>& locked) {
  router_.topics().topics_of(
      found);  // All are entered first, since a topic that is shared is made differently.
  const std::set<const Topic*> missing = find_missing_topics(found);
  const std::set<TableName> with_records = find_with_records(found, [&](const TableSchema& table) {
    return is_new(table, stored) && !missing.contains(&router_.topic_for(table));
  });
  CatalogChanges changes;
  for (const TablePtr& table : found) {
    const Destination to = router_.destination_of(*table);
    const bool lacks_topic = to.outbox == nullptr && missing.contains(to.topic);
    if (lacks_topic && std::ranges::count(changes.missing_topics, to.topic) == 0)
      changes.missing_topics.push_back(to.topic);
    const auto entry = stored.find(table->name);
    const bool is_known = !is_new(*table, stored);
    if (!is_known || !entry->second.is_captured() ||
        (to.topic->is_chosen && entry->second.fingerprint.topics != to.topic->name))
      take_over_chosen_topics(*table, router_);
    if (is_known) {
      compare_known(table, entry->second, lacks_topic, changes);
    } else {
      add_new_table(table, with_records.contains(table->name), changes.events);
    }
  }
  std::set<TableName> present = names_of(found);
  present.insert(locked.begin(), locked.end());
  for (const auto& [name, table] : stored) {
    if (present.contains(name) || table.status == TableStatus::gone || table.status == TableStatus::unlisted)
      continue;
    log::warning("{} is no longer captured: it was dropped, renamed or left out", name.dotted());
    changes.events.emplace_back(table_event::Lost{name, topics_ != nullptr});
  }
  return changes;
}

void CatalogComparer::follow(TableWatch& watch, const TableStates& stored, const Commit& commit) {
  std::optional<std::vector<TablePtr>> found = watch.look(stored);
  if (!found) return;
  router_.hidden().note_catalog(*found);
  withheld_ = router_.withhold(*found, topics_);
  for (const Finding& unfit : warn_of_unfit_fields(*found, router_)) withheld_.push_back(unfit);
  // Beside the stream, a listed table's definition from the catalog could be stored after the log has
  // outdated it.
  for (TablePtr& table : *found) {
    const auto known = stored.find(table->name);
    if (known == stored.end() || known->second.id != table->id) continue;
    TableSchema bare = *table;
    bare.definition.clear();
    table = std::make_shared<const TableSchema>(std::move(bare));
  }
  const CatalogChanges changes = compare(stored, *found, watch.locked_tables());
  if (!changes.gaps.empty()) commit(changes.gaps, {});
  watch.capture();
  if (!changes.events.empty()) commit(changes.events, changes.missing_topics);
}

void CatalogComparer::add_new_table(const TablePtr& table, bool inherits_records, TableEvents& events) {
  const bool skips = skips_first_read(*table);
  log::info("{} is new, and is captured {} its rows", table->name.dotted(), skips ? "without" : "with");
  if (router_.topics().rule_for(table->name).outbox != nullptr) {
    log::warning("{} is an outbox, and is new: rows that it lost before now may make no event",
                 table->name.dotted());
  }
  table_event::Found found{table->name, facts_of(table, router_)};
  if (inherits_records) {
    found.read = FirstRead::repair;  // The topic may hold rows that are gone.
  } else {
    note_empty_topic(*table);
  }
  if (table->key.empty() || settings_.snapshot.mode == SnapshotMode::only) found.read = FirstRead::snapshot;
  if (skips) found.read = FirstRead::skipped;
  events.emplace_back(std::move(found));
  // The stream can have sent a busy table's first changes by now, and those are no cause.
  if (skips && inherits_records && !router_.keys().key_of(table->name))
    note_gap(*table, "its topic may hold rows that are gone", events);
}

bool CatalogComparer::skips_first_read(const TableSchema& table) const {
  return router_.topics().rule_for(table.name).skips_first_read.value_or(false);
}

// For a table that is not read, so that it falls behind.
void CatalogComparer::note_gap(const TableSchema& table, const char* reason, TableEvents& events) const {
  if (policy_.can_drift(table.name))
    events.emplace_back(table_event::WentStale{table.name, Drift{.reason = reason}, false, false});
}

void CatalogComparer::compare_known(const TablePtr& table, const TableState& stored, bool lost_topic,
                                    CatalogChanges& changes) {
  const char* why = lost_topic ? "its topic is missing" : why_stale(*table, stored);
  const bool is_left_alone = policy_.forbids_snapshot(table->name, stored);
  if (why && is_left_alone) {
    log::warning("{} is an outbox, and is not read again: {}", table->name.dotted(), why);
  } else if (why) {
    log::warning("{} {}: {}", table->name.dotted(),
                 stored.unread == Unread::no ? "will be repaired" : "is behind", why);
  }
  const bool gains_definition = stored.definition.empty() && !table->definition.empty();
  const Fingerprint now = fingerprint_of(*table, router_);
  if (why != nullptr || gains_definition || part_ids(*table) != stored.parts ||
      next_fingerprint(stored.fingerprint, now) != stored.fingerprint) {
    table_event::Changed changed{table->name, facts_of(table, router_), why && !is_left_alone ? why : ""};
    changes.events.emplace_back(std::move(changed));
  }
  // An outbox that has only lost a partition lacks no event.
  const bool may_lack_rows = stored.id != table->id || !stored.is_captured() || table->missed_changes;
  if (why && may_lack_rows && !policy_.can_drift(table->name))
    changes.events.emplace_back(table_event::WentStale{table->name, Drift{.reason = why}, false, false});
  if (!policy_.can_drift(table->name) && stored.id == table->id) {
    std::vector<std::string> key = table->key_names();
    if (router_.transformer().hides_any(table->name, key)) key.clear();
    if (spoils_first_read(stored, now, key))
      changes.events.emplace_back(table_event::OutboxReadGivenUp{table->name});
  }
  std::optional<Drift> drift = why ? std::nullopt : drift_since(stored.fingerprint, now, *table, router_);
  if (drift && policy_.can_drift(table->name)) {
    const bool is_mended = !drift->is_schema_change || policy_.obstacle(table->name, stored) == nullptr;
    changes.events.emplace_back(table_event::WentStale{table->name, std::move(*drift), is_mended, false});
  }
  if (!stored.may_rekey && settings_.snapshot.mode != SnapshotMode::only && gains_key(table, stored, router_))
    changes.events.emplace_back(table_event::RekeyAllowed{table->name});
  if (table->missed_changes || lost_topic) changes.gaps.emplace_back(table_event::GapSeen{table->name});
}

// One that only the log has shown is as new as any other, and its rule must keep it from being read.
bool CatalogComparer::is_new(const TableSchema& table, const TableStates& stored) const {
  const auto entry = stored.find(table.name);
  return entry == stored.end() ||
         (entry->second.status == TableStatus::unlisted && entry->second.unread == Unread::no &&
          !entry->second.was_read && skips_first_read(table));
}

std::set<const Topic*> CatalogComparer::find_missing_topics(const std::vector<TablePtr>& found) {
  std::set<const Topic*> missing;
  if (topics_ == nullptr) return missing;
  const std::set<std::string> listed = topics_->names();
  std::set<std::string> unlisted;
  for (const TablePtr& table : found) {
    const Destination to = router_.destination_of(*table);
    if (to.outbox != nullptr || to.topic->is_chosen || listed.contains(to.topic->name)) continue;
    missing.insert(to.topic);
    unlisted.insert(to.topic->name);
  }
  if (missing.empty()) return missing;
  // The list omits a topic that this client may not see. Asking for its ends turns that into an error.
  const TopicIds existing = topics_->ids(unlisted);
  std::erase_if(missing, [&](const Topic* topic) {
    return existing.contains(topic->name) && !topics_->readable_ends(topic->name).empty();
  });
  return missing;
}

std::set<TableName> CatalogComparer::find_with_records(
    const std::vector<TablePtr>& found, const std::function<bool(const TableSchema&)>& matters) {
  std::vector<TablePtr> asked;
  for (const TablePtr& table : found) {
    if (matters(*table)) asked.push_back(table);
  }
  return topics_ != nullptr ? router_.find_with_records(asked, *topics_) : std::set<TableName>();
}

// An empty topic holds no hidden value, so it needs no scrub.
void CatalogComparer::note_empty_topic(const TableSchema& table) {
  HiddenColumns& hidden = router_.hidden();
  hidden.note_scrubbed(table.name, hidden.demands_on(table.name), false);
}

}  // namespace tailrace
