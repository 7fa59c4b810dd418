#include "pipeline/stream/shape_tracker.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include "pipeline/tables/key_changes.h"
#include "pipeline/tables/table_changes.h"
#include "pipeline/tables/transitions.h"

namespace tailrace {
namespace {

// After a statement that may have changed an outbox's values. If no row was sent yet, its first read goes on.
void distrust_hashes(OutboxLedger& ledger, const TableName& outbox, OutboxNews& news) {
  if (!ledger.awaits_first_read(outbox)) return;
  ledger.require_bases(outbox, {});
  if (ledger.has_lost_track(outbox)) ledger.lose_track(outbox, news);
}

bool has_same_shape(const TableSchema& a, const TableSchema& b) {
  const auto facts = [](const Column& column) {
    return std::tie(column.name, column.type.kind, column.type.precision, column.type.scale,
                    column.type.labels, column.nullable);
  };
  // A source whose tables have no ids makes a new object only after a statement about the table.
  return !a.id.empty() && a.id == b.id && a.key == b.key && a.numbered == b.numbered &&
         std::ranges::equal(a.columns, b.columns, {}, facts, facts);
}

}  // namespace

ShapeTracker::ShapeTracker(AttemptContext& context, LogReader& log, StreamInjector& injector,
                           std::optional<Position>& hiding_held_until)
    : router_(context.router),
      sink_(context.sink),
      stop_(context.stop.get_token()),
      log_(log),
      injector_(injector),
      hiding_held_until_(hiding_held_until),
      carried_from_(context.carried_from),
      catalog_(std::bind_front(&LogReader::columns_today, &log)),
      deletes_on_drop_(context.settings.tables.on_drop == DropMode::delete_keys && context.sink.has_topics()),
      selection_(context.settings.tables),
      tables_(context.tables),
      policy_(context.settings, context.router, context.sink.has_topics()) {}

bool ShapeTracker::on_shape(const TablePtr& shape, const TableSchema* before) {
  router_.hidden().accept(*shape, catalog_);
  const bool was_cleared = cleared_.erase(shape->name) > 0;
  if (!shape->definition.empty() &&
      (was_cleared || before == nullptr || before->definition != shape->definition))
    open_definitions_.emplace_back(table_event::Defined{shape->name, shape->definition, shape->id});
  const bool is_withheld = router_.transformer().withholds(*shape);
  const bool has_key = !router_.lacks_key(*shape, std::bind_front(&ShapeTracker::is_compacted, this));
  if (has_key && !is_withheld)
    std::ranges::move(follow_key(shape, router_), std::back_inserter(open_definitions_));
  if (before != nullptr && has_same_shape(*shape, *before)) return has_key;
  injector_.note_new_shape(shape->name);
  router_.refuse_to_withhold(*shape);
  repair_if_carried_before(*shape);
  if (!shape->numbered.empty() && policy_.can_drift(shape->name))
    events_.emplace_back(table_event::ColumnsLogged{shape, mends_schema_change(shape->name)});
  if (has_key && !is_withheld && router_.keying_of(*shape) == Keying::exact)
    events_.emplace_back(table_event::Written{shape->name, facts_of(shape, router_), deletes_on_drop_});
  return has_key;
}

// The backlog can have rows of a table that is new to the state, as after it was excluded for a while. The
// table may have lost them since with no trace in the log, and a first read removes nothing. A log that has
// statements, and no ids, shows such a loss by itself.
void ShapeTracker::repair_if_carried_before(const TableSchema& shape) {
  if (!carried_from_ || shape.id.empty() || log_.has_reached(*carried_from_)) return;
  const PublishedTables::Copy tables = tables_.get();
  const auto stored = tables->find(shape.name);
  if (stored != tables->end() && awaits_first_read(stored->second) &&
      router_.keying_of(shape) == Keying::exact)
    on_stale(shape.name, {.reason = "the backlog has rows from before it was captured"});
}

bool ShapeTracker::is_compacted(const std::string& topic) {
  const std::unique_ptr<TopicStore> topics = sink_.open_topics(stop_);
  return topics && topics->is_compacted(topic);
}

void ShapeTracker::on_keyless_row(const TableName& table) {
  if (keyless_.insert(table).second) events_.emplace_back(table_event::KeyMissed{table});
}

void ShapeTracker::on_altered(const Alteration& alteration) {
  router_.hidden().alter(alteration, catalog_);
  for (const TableName& table : {alteration.table, alteration.new_name}) {
    injector_.note_new_shape(table);
    // A restart would not read this statement again, so the stored definition must not outlast it. If the
    // source does not know the new one, the table's next row or the next start brings it.
    if (!selection_.selects(table)) continue;
    open_definitions_.emplace_back(
        table_event::Defined{table, table == alteration.new_name ? alteration.definition : std::string()});
    cleared_.insert(table);
  }
  if (alteration.created || alteration.new_name != alteration.table) {
    const char* const owner = alteration.created ? table_before_create : table_before_swap;
    router_.keys().set_owner(alteration.new_name, owner);
    events_.emplace_back(table_event::NameReused{alteration.new_name, owner});
  }
  const TableName& name = alteration.new_name;
  // A column may come back with other values, and a table that takes the name may have other keys.
  if ((!alteration.dropped_columns.empty() || name != alteration.table) && !policy_.can_drift(name))
    distrust_hashes(router_.outboxes(), name, outbox_news(name));
  if ((alteration.dropped_columns.empty() && alteration.added_columns.empty()) || !policy_.can_drift(name))
    return;
  const bool is_mended = mends_schema_change(name);
  // It comes after the statement's own drift, so that a job which that needs is not dropped first.
  open_definitions_.emplace_back(
      table_event::ColumnsReplaced{name, alteration.dropped_columns, alteration.added_columns, is_mended});
}

// A table that the state does not list yet is about to be read, and that read must not come too early.
bool ShapeTracker::mends_schema_change(const TableName& table) const {
  const PublishedTables::Copy tables = tables_.get();
  const auto stored = tables->find(table);
  return stored == tables->end() || policy_.obstacle(table, stored->second) == nullptr;
}

void ShapeTracker::on_stale(const TableName& table, const Drift& drift) {
  if (drift.is_schema_change && drift.extent == Drift::Extent::some_rows && !policy_.can_drift(table))
    distrust_hashes(router_.outboxes(), table, outbox_news(table));
  if (!stale_.emplace(table, drift.extent, drift.is_schema_change).second) return;
  if (drift.is_schema_change && !policy_.can_drift(table)) return;
  const PublishedTables::Copy tables = tables_.get();
  const auto stored = tables->find(table);
  const bool is_left_alone = stored != tables->end() && policy_.forbids_snapshot(table, stored->second);
  const bool is_mended = !is_left_alone && (!drift.is_schema_change || mends_schema_change(table));
  events_.emplace_back(table_event::WentStale{table, drift, is_mended});
}

void ShapeTracker::on_truncate(const TableName& table, std::uint64_t xid) {
  const Settings& settings = router_.settings();
  const bool is_skipped = settings.tables.truncate == TruncateMode::skip;
  const bool has_event =
      !is_skipped && settings.format.has_truncate_events() && !settings.format.drops_deletes();
  events_.emplace_back(table_event::Truncated{table, xid, has_event});
  if (is_skipped) events_.emplace_back(table_event::TruncateSkipped{table});
}

void ShapeTracker::on_part() {
  for (const auto& [table, news] : open_outboxes_) {
    if (!news.empty()) outboxes_[table].append(news);
  }
  open_outboxes_.clear();
}

void ShapeTracker::on_commit() {
  on_part();
  std::ranges::move(open_definitions_, std::back_inserter(events_));
  open_definitions_.clear();
}

void ShapeTracker::release_hiding_if_due() {
  if (!log_.has_reached(*hiding_held_until_)) return;
  router_.hidden().release();
  hiding_held_until_.reset();
}

StateUpdate ShapeTracker::take_news() {
  StateUpdate update{.tables = std::exchange(events_, {})};
  for (auto& [table, news] : outboxes_)
    update.tables.emplace_back(table_event::OutboxRowsSent{table, std::move(news)});
  outboxes_.clear();
  stale_.clear();
  keyless_.clear();
  const std::uint64_t revision = router_.hidden().revision();
  if (std::exchange(hidden_revision_, revision) != revision) update.hidden = router_.hidden().stored();
  return update;
}

}  // namespace tailrace
