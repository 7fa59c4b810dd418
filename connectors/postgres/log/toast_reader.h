#pragma once

#include <map>
#include <optional>
#include <set>

#include "postgres/log/log_server.h"
#include "postgres/log/table_lookups.h"

namespace tailrace::postgres {

// Reads large values back from their table, by key, for many changes at once. The log does not repeat a large
// value that an update left alone, and compaction would remove the only record that has it.
class ToastReader {
 public:
  // A row in the log that lacks some values.
  struct Gap {
    const pgoutput::Relation* relation = nullptr;
    std::vector<std::string> key_names;
    KeyCursor key;
    std::vector<std::size_t> columns;  // The missing ones, as indexes into the relation's.
    // Columns that a `where` tests. If the table's row no longer has these values, it may be one that must
    // not be sent, so nothing is taken from it.
    std::vector<std::size_t> tested;
  };

  // Returns nothing if the new row is whole, if the old row has what it lacks, or if there is no key to read
  // it by.
  static std::optional<Gap> find_gap(const pgoutput::Relation& relation, const TableSchema& schema,
                                     const pgoutput::RowChange& row, const pgoutput::Parser& cells);

  enum class Outcome : std::uint8_t { done, locked, too_large };

  ToastReader(LogServer& server, TableLookups& lookups) : server_(server), lookups_(lookups) {}

  // Replaces the values that it holds. The transactions that wrote these rows must be visible. Without
  // `may_wait`, it passes over the tables that are locked, and is never Outcome::locked.
  Outcome fetch(const std::vector<Gap>& gaps, std::size_t bytes_max, bool may_wait);
  // Drops the values that it holds, so that it fills no gap.
  void clear() { fetched_.clear(); }
  // How much the last fetch read.
  std::size_t bytes() const { return bytes_; }
  std::size_t rows() const { return rows_read_; }

  // The values of a gap that could not be read.
  struct Unread {
    std::vector<std::size_t> denied;  // The columns that the role may not read.
    bool has_others = false;          // The table was locked, or has changed so that a value cannot be found.
  };

  // Puts the fetched values into `cells`, and lists their columns in `filled`. A row that no longer exists,
  // or has other tested values, is left as it is, since a later change replaces it.
  Unread fill(const Gap& gap, Cells& cells, std::vector<std::size_t>& filled) const;

 private:
  // The gaps of one table.
  struct Wanted {
    const Gap* first = nullptr;
    std::set<KeyCursor> keys;
    std::set<std::size_t> columns;
    bool is_fresh = false;  // As in RowRequest.
  };

  struct Fetched {
    std::vector<std::string> key_names;
    std::vector<std::size_t> columns;  // Those that could be read.
    std::vector<std::size_t> denied;   // Those that the role may not read.
    std::map<KeyCursor, std::vector<std::optional<std::string>>> rows;
  };

  void look_up_new_tables(const std::map<Oid, Wanted>& by_table);
  void refresh(Wanted& wanted);
  std::vector<RowRequest> requests_for(std::map<Oid, Wanted>& by_table, bool may_wait);
  static std::optional<RowRequest> plan(const CatalogTable& table, const Wanted& wanted, Fetched& fetched);
  void keep_row(std::span<const Value> cells, std::size_t key_size, Fetched& fetched);

  LogServer& server_;
  TableLookups& lookups_;
  std::map<Oid, CatalogTable> catalog_;  // An entry is kept until a read shows that it is out of date.
  std::map<Oid, Fetched> fetched_;
  std::size_t bytes_ = 0;
  std::size_t rows_read_ = 0;
};

}  // namespace tailrace::postgres
