#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace tailrace {

// All that decides what a table's records hold, besides its rows. A source fills it from the catalog, and the
// pipeline adds its rules and stores it. pipeline/tables/drift.cpp says what follows from each difference.
//
// It is stored, so it holds names and digests, and never a default, a label or any other value.
struct Fingerprint {
  struct Column {
    std::string name;
    int number = 0;  // Stays with the column when it is renamed. 0 if the database has no such number.
    // Changes when the same stored value would be sent differently. A longer limit on length is no change.
    std::string type;
    // A hash of each enum label in the type, with what identifies the label, sorted. More of them are no
    // change.
    std::vector<std::uint32_t> labels;
    // Changes when the column is altered in any way. Empty where the log reports that.
    std::string revision;
    // Rows from before the column was added hold a value in it, such as a default, and not null.
    bool fills_old_rows = false;
    std::string hiding;  // From the pipeline: how a rule hides it. Empty if it is sent as it is.

    bool operator==(const Column&) const = default;
  };

  std::vector<Column> columns;  // Empty if there is no fingerprint.
  // The highest number that a column has had, dropped ones included. It shows columns that came and went.
  int last_number = 0;
  // Changes when the rows are written anew. By itself that is no change, but it may fill a new column.
  std::string storage;
  // Changes when a migration may have changed rows in a way that no column shows.
  std::string revision;
  // Changes when the log may have missed changes to the table.
  std::string coverage;
  // Whatever the source must remember from one look to the next to fill the rest. It orders nothing.
  std::string memo;

  // From the pipeline:
  std::string format;  // The settings that decide how values are written.
  // Columns that the table has lost, and that records may still hold. An empty name stands for any name.
  std::vector<std::string> lost_columns;
  // Columns that the log has shown since the last look at the catalog, which lacked them.
  std::vector<std::string> logged_columns;

  // From the source, and not stored. If it is not 0, the new storage may hold changes that the log lacks,
  // unless the log has a TRUNCATE of the table by this transaction.
  std::uint64_t storage_xid = 0;
  std::string filter;                       // A hash of its rules' conditions. Empty if there are none.
  std::vector<std::string> filter_columns;  // The columns that those read.
  bool skips_unchanged = false;
  std::string fields;  // A digest of the rules that rename, cast and add fields. Empty if there are none.
  // Each name that a rule gives or has given to a field, with its column, or an empty text if it was added.
  std::set<std::pair<std::string, std::string>> field_names;
  std::string topics;  // How a column chooses each row's topic. Empty if none does.

  bool operator==(const Fingerprint&) const = default;
};

// A way in which a topic may have ceased to equal its table, with no row in the log to show for it.
struct Drift {
  enum class Extent : std::uint8_t {
    some_rows,  // A repair finds them.
    every_row,  // All must be sent again, and none has gone, so a backfill does.
  };

  Extent extent = Extent::some_rows;
  // It follows "will be repaired: ", and is stored and shown. It may hold names, but no value.
  std::string reason = "its rows changed in a way that the log does not spell out";
  // A migration, a cascade or a change of rules, which tables.on_schema_change governs. If not, the log or
  // the topic has missed changes.
  bool is_schema_change = false;
  // The catalog could not rule it out, but it has not happened if the log has all of these statements.
  std::vector<std::string> unless_logged;
};

}  // namespace tailrace
