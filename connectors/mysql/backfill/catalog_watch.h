#pragma once

#include <atomic>

#include "connector/source.h"
#include "mysql/catalog/catalog_session.h"
#include "mysql/preflight/preflight.h"

namespace tailrace::mysql {

// Warns that this many zero dates were replaced. It logs nothing for a count of 0.
void log_zero_dates(std::uint64_t count);

// Polls for tables that appear or disappear. It need not look for other changes, since the binlog reports all
// that happens to a known table.
class CatalogWatch final : public TableWatch {
 public:
  // `preflight` is that of this attempt. capture() increments `captures`, which tells the log reader that the
  // account may now read more tables.
  CatalogWatch(std::unique_ptr<Connection> connection, std::atomic<std::uint64_t>& zero_dates,
               const Settings& settings, const Preflight& preflight, std::atomic<std::uint64_t>& captures);

  std::optional<std::vector<TablePtr>> look(const TableStates& stored) override;
  void capture() override { ++captures_; }

 private:
  CatalogSession session_;
  const Settings& settings_;
  const Server server_;
  std::atomic<std::uint64_t>& captures_;
  FindingLog reported_;
  std::uint64_t zero_dates_logged_ = 0;
};

}  // namespace tailrace::mysql
