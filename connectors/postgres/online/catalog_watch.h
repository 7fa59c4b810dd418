#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "connector/source.h"
#include "postgres/survey.h"

namespace tailrace::postgres {

// Which of the log's tables go to the pipeline. Any thread may call.
class CaptureFilter {
 public:
  explicit CaptureFilter(const TableSettings& settings) : selection_(settings) {}

  void leave_out(std::set<TableName> tables);
  bool captures(const TableName& table) const;

  // Changes whenever an answer may have.
  std::uint64_t revision() const { return revision_; }

 private:
  const TableSelection selection_;
  mutable std::mutex mutex_;
  std::set<TableName> left_out_;
  std::atomic<std::uint64_t> revision_{1};
};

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
  std::shared_ptr<HiddenColumns> hidden_;
  FindingLog reported_;
  const bool awaits_standbys_;
  FindingLog standbys_reported_;
};

}  // namespace tailrace::postgres
