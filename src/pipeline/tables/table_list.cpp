#include "pipeline/tables/table_list.h"

#include <algorithm>
#include <set>

#include "base/hash.h"
#include "base/log.h"
#include "config/table_selection.h"
#include "pipeline/tables/jobs.h"

namespace tailrace {
namespace {

std::vector<std::string> part_ids(const TableSchema& table) {
  std::vector<std::string> ids;
  ids.reserve(table.parts.size());
  for (const TablePart& part : table.parts) ids.push_back(part.id);
  std::ranges::sort(ids);
  return ids;
}

TableState entry_for(const TablePtr& table, Router& router) {
  TableState entry = router.describe(table);
  entry.parts = part_ids(*table);
  return entry;
}

bool has_records(const TableSchema& table, const RosterContext& context) {
  const Destination to = context.router.destination_of(table);
  if (context.topics == nullptr || to.outbox != nullptr) return false;
  return std::ranges::any_of(context.topics->readable_ends(to.topic->name),
                             [](std::int64_t end) { return end > 0; });
}

// For a table whose topic is empty.
void note_scrubbed(const TableSchema& table, const RosterContext& context) {
  HiddenColumns& hidden = context.router.hidden();
  hidden.note_scrubbed(table.name, hidden.demands_on(table.name));
}

// Why its topic may no longer equal the table, or null.
const char* why_stale(const TableSchema& table, const TableState& stored) {
  if (stored.id != table.id) return "another table has taken its name";
  if (stored.absent) return "it is back";
  if (table.missed_changes) return "the log has not carried it for a while";
  const auto brings_rows = [&](const TablePart& part) {
    return !part.is_logged && !std::ranges::binary_search(stored.parts, part.id);
  };
  if (!std::ranges::includes(part_ids(table), stored.parts) ||
      std::ranges::any_of(table.parts, brings_rows)) {
    return "its partitions, or the rows that it publishes, have changed";
  }
  return nullptr;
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

void retire_tables(State& state, const Settings& settings) {
  const TableSelection selection(settings.tables);
  std::erase_if(state.edit_tables(), [&](const auto& entry) {
    if (selection.selects(entry.first)) return false;
    log::info("{} left the configuration, and is no longer captured", entry.first.dotted());
    return true;
  });
  for (auto& [name, table] : state.edit_tables())
    table.is_new = table.is_new && (table.absent || table.snapshot || !table.jobs.empty());
}

TableStates first_roster(const std::vector<TablePtr>& found, const State& state,
                         const RosterContext& context) {
  const Settings& settings = context.settings;
  TableStates tables;
  for (const TablePtr& table : found) {
    TableState& entry = tables[table->name] = entry_for(table, context.router);
    const auto stored = state.tables().find(table->name);
    entry.is_new = stored == state.tables().end() || stored->second.is_new || stored->second.id != table->id;
    if (!context.router.hidden().is_scrubbed(table->name) && !has_records(*table, context))
      note_scrubbed(*table, context);
    if (state.checkpoint.resync) {
      mark_stale(entry);
    } else if (settings.snapshot.mode != SnapshotMode::never && !settings.source.start_from) {
      entry.snapshot.emplace();
    }
  }
  return tables;
}

RosterChange::RosterChange(const TableStates& stored, const std::vector<TablePtr>& found,
                           const RosterContext& context)
    : has_topics_(context.topics != nullptr) {
  const std::set<std::string> existing = context.topics ? context.topics->names() : std::set<std::string>();
  std::set<TableName> present;
  context.router.topics().topics_of(found);  // Sharing a topic may change how it is made.
  for (const TablePtr& table : found) {
    present.insert(table->name);
    const Destination to = context.router.destination_of(*table);
    const Topic& topic = *to.topic;
    // The list leaves out a topic that this client may not see, but asking for it by name is refused.
    const bool has_topic = to.outbox != nullptr || existing.contains(topic.name) ||
                           (context.topics != nullptr && !context.topics->readable_ends(topic.name).empty());
    if (context.topics != nullptr && !has_topic && std::ranges::count(missing_topics_, &topic) == 0)
      missing_topics_.push_back(&topic);
    if (const auto entry = stored.find(table->name); entry != stored.end()) {
      compare(table, entry->second, context.topics != nullptr && !has_topic, context.router);
    } else {
      add(table, context, has_topic && to.outbox == nullptr);
    }
  }
  for (const auto& [name, entry] : stored) {
    if (entry.absent || present.contains(name)) continue;
    log::warning("{} is no longer captured: it was dropped, renamed or left out", name.dotted());
    vanished_.push_back(name);
  }
}

void RosterChange::add(const TablePtr& table, const RosterContext& context, bool has_topic) {
  log::info("{} is new, and is captured with its rows", table->name.dotted());
  if (context.router.topics().rule_for(table->name).outbox != nullptr) {
    log::warning(
        "{} is an outbox, and is new: rows that it lost before now may make no event, and others two",
        table->name.dotted());
  }
  TableState& entry = added_[table->name] = entry_for(table, context.router);
  entry.is_new = true;
  const bool is_filled = has_topic && has_records(*table, context);
  if (!is_filled) note_scrubbed(*table, context);
  if (table->key.empty() || context.settings.snapshot.mode == SnapshotMode::only) {
    entry.snapshot.emplace();
  } else if (is_filled) {
    mark_stale(entry);  // The topic may hold rows that are gone.
  } else {
    entry.jobs.push_back({.kind = Job::Kind::backfill, .id = random_id()});
  }
}

void RosterChange::compare(const TablePtr& table, const TableState& stored, bool lost_topic, Router& router) {
  const char* why = lost_topic ? "its topic is missing" : why_stale(*table, stored);
  if (why) log::warning("{} will be repaired: {}", table->name.dotted(), why);
  if (why != nullptr || part_ids(*table) != stored.parts)
    altered_.push_back({table->name, entry_for(table, router), why != nullptr});
  if (table->missed_changes || lost_topic) doubted_.push_back(table->name);
}

void RosterChange::note_doubts(State& state) const {
  for (const TableName& name : doubted_) {
    if (state.tables().contains(name)) state.edit_tables().at(name).absent = true;
  }
}

void RosterChange::apply(State& state) const {
  TableStates& tables = state.edit_tables();
  // The stream and the jobs may have entered or removed a table since the catalog was looked at.
  const auto renew = [&](const TableName& name, const TableState& now, bool stale) {
    TableState& entry = tables.try_emplace(name, now).first->second;
    entry.is_new = entry.is_new || entry.id != now.id;
    entry.id = now.id;
    entry.parts = now.parts;
    entry.absent = false;
    if (stale && !state.checkpoint.snapshot_only) mark_stale(entry);
  };
  for (const auto& [name, now] : added_) renew(name, now, tables.contains(name));
  for (const auto& [name, now, stale] : altered_) renew(name, now, stale);
  for (const TableName& name : vanished_) {
    if (!tables.contains(name)) continue;
    TableState& entry = tables.at(name);
    entry.absent = true;
    entry.snapshot.reset();
    fail_jobs(entry, "the table is no longer captured", [](const Job&) { return true; });
    entry.is_new = false;
    // The job waits for the table's last changes, and then does what tables.on_drop says.
    if (has_topics_ && !state.checkpoint.snapshot_only) mark_stale(entry);
  }
}

void update_roster(TableWatch& watch, const TableStates& stored, const RosterContext& context,
                   const RosterCommit& commit) {
  std::optional<std::vector<TablePtr>> found = watch.look(stored);
  if (!found) return;
  context.router.hidden().note_catalog(*found);
  const Findings withheld = context.router.withhold(*found);
  if (context.withheld != nullptr) *context.withheld = withheld;
  const RosterChange change(stored, *found, context);
  if (change.has_doubts()) commit([change](State& state) { change.note_doubts(state); }, {});
  watch.capture();
  if (!change.is_empty()) commit([change](State& state) { change.apply(state); }, change.missing_topics());
}

bool has_rows_to_read(const TableStates& tables) {
  return std::ranges::any_of(tables, [](const auto& entry) { return entry.second.snapshot.has_value(); });
}

}  // namespace tailrace
