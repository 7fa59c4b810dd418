#pragma once

#include <atomic>

#include "connector/source.h"
#include "mysql/backfill/zero_key_search.h"
#include "mysql/catalog/catalog_session.h"
#include "mysql/preflight/preflight.h"

namespace tailrace::mysql {

// Warns that this many zero dates were replaced. It logs nothing for a count of 0.
void log_zero_dates(std::uint64_t count);

// Polls for tables that appear, disappear or change. It reads a definition again when the stream has passed a
// statement about that table. For DDL that was not logged, it also compares all columns from time to time.
class CatalogWatch final : public TableWatch {
 public:
  // `preflight` is that of this attempt. `shared` must outlive this.
  CatalogWatch(std::unique_ptr<Connection> connection, std::atomic<std::uint64_t>& zero_dates,
               const Settings& settings, const Preflight& preflight, SharedCatalog& shared,
               const std::stop_token& stop);

  std::optional<std::vector<TablePtr>> look(const TableStates& stored) override;
  void capture() override { shared_.publish(plan_.captured); }
  Findings findings() const override { return plan_.findings; }
  std::vector<TableName> locked_tables() const override { return plan_.locked; }

 private:
  std::set<TableName> find_suspects(const TableStates& stored);
  bool is_planned(const TableStates& stored) const;

  CatalogSession session_;
  const Settings& settings_;
  const Server server_;
  SharedCatalog& shared_;
  CatalogCache catalog_;
  CapturePlan plan_;
  Clock::time_point compare_at_;
  FindingLog reported_;
  ZeroKeySearch zero_keys_;
  std::uint64_t zero_dates_logged_ = 0;
};

}  // namespace tailrace::mysql
