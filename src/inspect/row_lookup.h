#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connector/table_reader.h"
#include "routing/router.h"

namespace tailrace::inspect {

// What a table holds under a key, as the rules and the format would send it.
struct TableRow {
  enum class Kind : std::uint8_t {
    present,
    absent,
    filtered,  // It is there, and a rule's `where` keeps it from being sent.
    unknown,   // The key of the records does not tell which row is meant.
  };

  Kind kind = Kind::unknown;
  TablePtr shape;
  std::string key;                     // The bytes of its records' key.
  std::string json;                    // present
  std::vector<std::uint64_t> digests;  // present: see TableInspector.
};

// Looks up the row whose key a person has typed. For one thread.
class RowLookup {
 public:
  // Each of `terms` is COLUMN=VALUE. The reader and the router must outlive this. Throws UsageError.
  RowLookup(TableReader& reader, Router& router, TableName table, const std::vector<std::string>& terms,
            std::stop_token stop);

  // In one short transaction. Throws UsageError if the terms are not a key of the table.
  TableRow read();

 private:
  std::map<std::string, std::string> texts_by_column(const TableSchema& shape) const;

  TableReader& reader_;
  Router& router_;
  TableName table_;
  std::vector<std::pair<std::string, std::string>> terms_;
  std::stop_token stop_;
};

}  // namespace tailrace::inspect
