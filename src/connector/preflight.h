#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "connector/finding.h"
#include "state/state.h"

// The parts of the preflight check that are the same for every kind of database.
namespace tailrace {

// Where the stored state says that the pipeline goes on from.
struct StartingPoint {
  // `state` is null if it is not known. The pipeline is then checked as a new one.
  explicit StartingPoint(const State* state);

  std::optional<Position> position;
  std::optional<SplitTransaction> split;
  TableStates tables;  // Empty unless there is a position.
  bool resync = false;

  // source.start_from applies only to a new pipeline.
  bool is_new() const { return !position && !resync; }
};

// Whether a new pipeline with these settings reads its tables before it follows the log.
bool begins_with_snapshot(const Settings& settings);

// Returns the key columns that the table's topic has had so far. They are empty for a new or a keyless table.
std::vector<std::string> stored_key(const TableStates& stored, const TableName& table);

// Reports how many tables are captured. If there is none, it is a warning with `fix_if_none`.
Finding captured_count_finding(std::size_t count, std::string fix_if_none);

// `detail` follows the words "has no key". `sql_name` is the table's name, quoted for its database.
Finding keyless_table_warning(const TableName& table, std::string_view detail, std::string_view sql_name);

}  // namespace tailrace
