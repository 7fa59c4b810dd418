#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/thread.h"
#include "connector/source.h"
#include "postgres/catalog/slot.h"
#include "postgres/codec/origin_fields.h"
#include "postgres/snapshot/heap_plan.h"
#include "postgres/snapshot/snapshot_session.h"

namespace tailrace::postgres {

// The database as of a slot's consistent point. Once it is constructed, it no longer needs the slot or the
// slot's connection.
class PostgresSnapshot final : public Snapshot {
 public:
  PostgresSnapshot(const SourceSettings& settings, const CreatedSlot& slot,
                   const std::map<TableName, CatalogTable>& tables, Publishing publishing,
                   const TableStates& stored, std::stop_token stop);

  Position position() const override { return lsn_.position(); }
  Table describe(const TableName& table) override;
  std::vector<KeyCursor> split(const TableName& table, std::size_t ranges_max) override;
  std::unique_ptr<RangeReader> open_reader() override;
  void watch() override;
  Change blank_read() const override { return blank_; }

 private:
  class Reader;

  const CapturedTable& find(const TableName& table) const;
  TableSize size_of(const CapturedTable& table);
  std::optional<SnapshotProgress> plan_by_heap(const CapturedTable& table, const SnapshotProgress& stored,
                                               std::size_t ranges_max, bool sends_updates);
  std::string reader_pids_sql();

  const SourceSettings& settings_;
  std::stop_token stop_;
  Lsn lsn_;
  SnapshotSession control_;  // It keeps the snapshot alive, plans the ranges, and watches for blocked DDL.
  // The name under which the readers import the snapshot.
  std::string name_;
  std::map<TableName, CapturedTable> tables_;
  // The tables that are read by pages. It no longer changes once a reader is open, so readers need no lock
  // for it.
  std::set<TableName> by_heap_;
  XidBounds xids_;
  bool follows_log_;
  OriginFields origin_;
  Change blank_;
  Clock::time_point watched_at_;

  Mutex mutex_;
  std::vector<int> reader_pids_ GUARDED_BY(mutex_);
};

}  // namespace tailrace::postgres
