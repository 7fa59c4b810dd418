#pragma once

#include <map>

#include "pipeline/source.h"
#include "postgres/copy_rows.h"
#include "postgres/snapshot/snapshot_session.h"

namespace tailrace::postgres {

// Reads each range with one COPY, and holds a table's lock only while it does.
class CopyReader final : public RangeReader {
 public:
  // `blank` is what every read carries beside its table and row.
  CopyReader(const SourceSettings& settings, const std::string& snapshot_name,
             const std::map<TableName, CapturedTable>& tables, Change blank, std::stop_token stop)
      : session_(settings, snapshot_name, std::move(stop)), tables_(tables), change_(std::move(blank)) {}

  int backend_pid() { return session_.connection().backend_pid(); }

  void start(const TableName& table, const KeyRange& range) override;
  const Change* next() override;
  KeyCursor cursor() const override { return rows_.cursor(change_.table->key); }

 private:
  SnapshotSession session_;
  const std::map<TableName, CapturedTable>& tables_;
  const CapturedTable* table_ = nullptr;
  CopyRows rows_{session_.connection()};
  Arena arena_;
  Change change_;
};

}  // namespace tailrace::postgres
