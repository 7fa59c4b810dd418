#pragma once

#include <map>
#include <optional>
#include <set>

#include "postgres/catalog/tables.h"
#include "postgres/protocol/pgoutput.h"

namespace tailrace::postgres {

// An update that leaves a large value alone does not repeat it, and compaction would drop the only record
// that has it. This reads such values back by key, for many changes at once.
class ToastReader {
 public:
  // A row in the log, and the values that it lacks.
  struct Gap {
    const pgoutput::Relation* relation = nullptr;
    std::vector<std::string> key_names;
    KeyCursor key;
    std::vector<std::size_t> columns;
  };

  // Nothing if the new row is whole, or the old one has what it lacks.
  static std::optional<Gap> find_gap(const pgoutput::Relation& relation, const TableSchema& schema,
                                     const pgoutput::RowChange& row, const pgoutput::Parser& cells);

  enum class Outcome : std::uint8_t { done, locked, too_large };

  explicit ToastReader(Connection& connection) : connection_(connection) {}

  // Replaces what it holds. The transactions of these rows must be visible.
  Outcome fetch(const std::vector<Gap>& gaps, std::size_t bytes_max);
  std::size_t bytes() const { return bytes_; }
  std::size_t rows() const { return rows_read_; }

  // Fills in `cells`, and lists in `filled` what it could. A row that is gone stays as it is: a later change
  // supersedes it. False if the table has changed so that a value cannot be found.
  bool fill(const Gap& gap, Cells& cells, std::vector<std::size_t>& filled) const;

 private:
  struct Wanted {
    const Gap* first = nullptr;
    std::set<KeyCursor> keys;
    std::set<std::size_t> columns;
  };

  struct Fetched {
    std::vector<std::size_t> columns;  // Of the relation: those that could be read,
    std::vector<std::size_t> denied;   // and those that the role may not read.
    std::map<KeyCursor, std::vector<std::optional<std::string>>> rows;
  };

  bool fetch_table(const Wanted& wanted, std::size_t bytes_max);
  bool lock(const CatalogTable& table, const std::vector<CatalogColumn>& columns, bool fresh);
  bool read_rows(const CatalogTable& table, const CatalogKey& key, const std::vector<CatalogColumn>& columns,
                 const Wanted& wanted, std::size_t bytes_max);

  Connection& connection_;
  std::map<Oid, CatalogTable> catalog_;  // Kept until it proves out of date, or there are too many.
  std::map<Oid, Fetched> fetched_;
  std::size_t bytes_ = 0;
  std::size_t rows_read_ = 0;
};

}  // namespace tailrace::postgres
