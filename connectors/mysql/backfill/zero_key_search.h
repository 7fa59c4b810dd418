#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "mysql/backfill/table_reader.h"
#include "state/state.h"

namespace tailrace::mysql {

// Release 0.1.0 gave a zero date in a key other bytes. This looks for such keys in the tables that it
// captured, a slice at a time, so that only a table which has one is repaired. For one thread.
class ZeroKeySearch {
 public:
  // Both must outlive it.
  ZeroKeySearch(const Connection& sibling, std::atomic<std::uint64_t>& zero_dates, std::stop_token stop)
      : sibling_(sibling), zero_dates_(zero_dates), stop_(std::move(stop)) {}

  // Searches for about half a second. Returns whether it has a result that `stored` lacks.
  bool advance(const TableStates& stored);

  // Puts the results into the fingerprints of these tables.
  void amend(std::vector<TablePtr>& tables) const;

 private:
  struct Search {
    TableName table;
    KeyCursor after;
    std::string key_order;
  };
  struct Result {
    bool is_found = false;
    std::string log_end;
  };

  std::optional<Result> read_chunk(Search& search, const TableStates& stored);

  const Connection& sibling_;
  std::atomic<std::uint64_t>& zero_dates_;
  const std::stop_token stop_;
  std::optional<MysqlTableReader> reader_;
  std::deque<Search> waiting_;
  std::map<TableName, std::optional<Result>> results_;  // It has an empty entry for each that is waiting.
};

}  // namespace tailrace::mysql
