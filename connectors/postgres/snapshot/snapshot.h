#pragma once

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "connector/source.h"
#include "postgres/catalog/slot.h"
#include "postgres/codec/origin_fields.h"
#include "postgres/snapshot/heap_plan.h"
#include "postgres/snapshot/snapshot_session.h"

namespace tailrace::postgres {

// The database as of a slot's consistent point. Once made, it no longer needs the slot or its connection.
class ExportedSnapshot final : public Snapshot {
 public:
  ExportedSnapshot(const SourceSettings& settings, const CreatedSlot& slot,
                   const std::map<TableName, CatalogTable>& tables, Publishing publishing,
                   const TableStates& stored, std::stop_token stop);

  Position position() const override { return lsn_.position(); }
  Table describe(const TableName& table) override;
  std::vector<KeyCursor> split(const TableName& table, std::size_t ranges_max) override;
  std::unique_ptr<RangeReader> open_reader() override;
  void watch() override;
  Change blank_read() const override { return blank_; }

 private:
  const CapturedTable& find(const TableName& table) const;
  TableSize size_of(const CapturedTable& table);
  std::optional<SnapshotProgress> plan_by_heap(const CapturedTable& table, const SnapshotProgress& stored,
                                               std::size_t ranges_max, bool sends_updates);
  std::vector<KeyCursor> sample_cuts(const CapturedTable& table, const TableSize& size, std::size_t ranges);

  const SourceSettings& settings_;
  std::stop_token stop_;
  Lsn lsn_;
  SnapshotSession anchor_;  // Keeps the snapshot alive, and does all but the reading.
  std::string name_;
  std::map<TableName, CapturedTable> tables_;
  std::set<TableName> by_heap_;  // Complete before the first reader is opened.
  XidBounds xids_;
  bool follows_log_;
  OriginFields origin_;
  Change blank_;
  Clock::time_point watched_at_;

  std::mutex mutex_;
  std::vector<int> reader_pids_;
};

}  // namespace tailrace::postgres
