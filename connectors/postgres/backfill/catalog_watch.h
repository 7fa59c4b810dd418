#pragma once

#include "connector/source.h"
#include "postgres/catalog/capture_filter.h"
#include "postgres/preflight/preflight.h"

namespace tailrace::postgres {

// Polls the catalog for tables that come, go or change. A publication lists tables by OID, so it misses a new
// or swapped table, and the log says nothing of partitions that come and go. Only trying shows whether a
// table can be published, so look() publishes the tables, and lists those for which that worked.
class CatalogWatch final : public TableWatch {
 public:
  // `preflight` is that of this attempt, after the publication was made.
  CatalogWatch(const Settings& settings, const Preflight& preflight, CaptureFilter& filter,
               std::stop_token stop);

  std::optional<std::vector<TablePtr>> look(const TableStates& stored) override;
  void capture() override;
  Findings obstacles() const override { return plan_.awaited; }
  Findings findings() const override { return plan_.findings; }

 private:
  void reload_publications();
  void plan(const TableStates& stored);
  bool publish();

  const Settings& settings_;
  CaptureFilter& filter_;
  Connection connection_;
  Publishing publishing_;
  CapturePlan plan_;
  std::string fingerprint_;
  std::map<TableName, std::string> present_;  // The ids of the stored tables that existed at the last look.
  std::shared_ptr<ColumnRules> column_rules_;
  FindingLog reported_;
  const bool awaits_standbys_;
  FindingLog standbys_reported_;
};

}  // namespace tailrace::postgres
