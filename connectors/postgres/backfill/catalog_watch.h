#pragma once

#include "connector/source.h"
#include "postgres/catalog/capture_filter.h"
#include "postgres/preflight/preflight.h"

namespace tailrace::postgres {

// A publication holds OIDs, so it misses a new or swapped table, and says nothing of partitions that come and
// go. Only trying shows whether a table can be published, so look() does that, and lists those that are.
class CatalogWatch final : public TableWatch {
 public:
  // `survey` is the attempt's, after the publication was made.
  CatalogWatch(const Settings& settings, const Survey& survey, CaptureFilter& filter, std::stop_token stop);

  std::optional<std::vector<TablePtr>> look(const TableStates& stored) override;
  void capture() override;
  Findings obstacles() const override { return plan_.awaited; }

 private:
  void plan(const TableStates& stored);
  bool publish();

  const Settings& settings_;
  CaptureFilter& filter_;
  Connection connection_;
  Publishing publishing_;
  CapturePlan plan_;
  std::string fingerprint_;
  std::map<TableName, std::string> present_;  // The ids of the stored tables that were not absent.
  std::shared_ptr<ColumnRules> column_rules_;
  FindingLog reported_;
  const bool awaits_standbys_;
  FindingLog standbys_reported_;
};

}  // namespace tailrace::postgres
