#pragma once

#include <map>
#include <set>

#include "connector/source.h"
#include "postgres/snapshot/snapshot_session.h"
#include "postgres/snapshot/table_scan.h"

namespace tailrace::postgres {

// Reads each range with one COPY, and holds a table's lock only while it does.
class CopyReader final : public RangeReader {
 public:
  // `blank` is what every read carries beside its table and row. The ranges of the tables in `by_heap` are
  // ranges of pages.
  CopyReader(const SourceSettings& settings, const std::string& snapshot_name,
             const std::map<TableName, CapturedTable>& tables, const std::set<TableName>& by_heap,
             Change blank, std::stop_token stop)
      : session_(settings, snapshot_name, std::move(stop)),
        tables_(tables),
        by_heap_(by_heap),
        change_(std::move(blank)) {}

  int backend_pid() { return session_.connection().backend_pid(); }

  void start(const TableName& table, const KeyRange& range) override;
  const Change* next() override;
  KeyCursor cursor() const override { return rows_.cursor(); }

 private:
  SnapshotSession session_;
  const std::map<TableName, CapturedTable>& tables_;
  const std::set<TableName>& by_heap_;
  TableScan rows_{session_.connection()};
  Arena arena_;
  Change change_;
};

}  // namespace tailrace::postgres
