#pragma once

#include <atomic>

#include "connector/source.h"
#include "mysql/catalog/catalog_session.h"
#include "mysql/preflight/preflight.h"

namespace tailrace::mysql {

// Says nothing of none.
void log_zero_dates(std::uint64_t count);

// The binlog tells of all that happens to a known table. This looks only for names that come and go.
class CatalogWatch final : public TableWatch {
 public:
  // `survey` is the attempt's. `captures` is counted up whenever the account may read more than before.
  CatalogWatch(std::unique_ptr<Connection> connection, std::atomic<std::uint64_t>& zero_dates,
               const Settings& settings, const Survey& survey, std::atomic<std::uint64_t>& captures);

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
