#pragma once

#include "config/table_selection.h"
#include "pipeline/stream/stream_injector.h"
#include "pipeline/tables/drift.h"

namespace tailrace {

// Follows the tables' shapes through the log, and collects what the state has to learn from them: hidden
// columns, definitions, and tables that need a repair. For the stream's thread.
class ShapeTracker {
 public:
  // `hiding_held_until` is the position, if any, at which HiddenColumns::release() is due. It is then
  // cleared.
  ShapeTracker(AttemptContext& context, LogReader& log, StreamInjector& injector,
               std::optional<Position>& hiding_held_until);

  // The log has rows of a table in a new TableSchema object. `before` is the last one, or null. Returns false
  // if the shape lacks the key that its topic needs. Then on_keyless_row() must be told of each of its rows.
  bool on_shape(const TablePtr& shape, const TableSchema* before);
  void on_keyless_row(const TableName& table);
  void on_altered(const Alteration& alteration);
  void on_stale(const TableName& table, const Drift& drift);
  void on_truncate(const TableName& table, std::uint64_t xid);
  // For what the open transaction's changes to an outbox tell the state.
  OutboxNews& outbox_news(const TableName& table) { return open_outboxes_[table]; }
  // The open transaction's records so far go into the next delivery.
  void on_part();
  void on_commit();

  void between_transactions() {
    if (hiding_held_until_) [[unlikely]]
      release_hiding_if_due();
  }

  bool has_news() const {
    return !events_.empty() || !outboxes_.empty() || hidden_revision_ != router_.hidden().revision();
  }
  bool has_stale_tables() const { return !stale_.empty(); }
  // What has been collected since the last call.
  StateUpdate take_news();

 private:
  bool is_compacted(const std::string& topic);
  void release_hiding_if_due();
  void repair_if_carried_before(const TableSchema& shape);
  bool mends_schema_change(const TableName& table) const;

  Router& router_;
  SinkConnector& sink_;
  const std::stop_token stop_;
  LogReader& log_;
  StreamInjector& injector_;
  std::optional<Position>& hiding_held_until_;
  const std::optional<Position> carried_from_;
  const HiddenColumns::Catalog catalog_;
  const bool deletes_on_drop_;
  const TableSelection selection_;
  const PublishedTables& tables_;
  const RepairPolicy policy_;
  TableEvents events_;
  // The WentStale that are among the events: the table, the extent, and whether it is a schema change.
  std::set<std::tuple<TableName, Drift::Extent, bool>> stale_;
  std::set<TableName> keyless_;  // Those that have a KeyMissed among them.
  // After a restart the open transaction is read again from its start, under the definitions and keys from
  // before it. So its own wait here until it ends.
  TableEvents open_definitions_;
  // An outbox's news must go with its records, so those of the open transaction wait apart.
  std::map<TableName, OutboxNews> outboxes_;
  std::map<TableName, OutboxNews> open_outboxes_;
  std::set<TableName> cleared_;                   // A statement has altered these since their last row.
  std::optional<std::uint64_t> hidden_revision_;  // Of the memory that was last taken.
};

}  // namespace tailrace
