#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include "connector/finding.h"
#include "mysql/catalog/early_catalog.h"
#include "mysql/catalog/server.h"
#include "mysql/codec/codec_context.h"

namespace tailrace::mysql {

// All that is learned of the database before it is read. `check` prints the findings; `run` heeds them.
struct Survey {
  Server server;
  std::vector<TablePtr> schemas;
  std::map<TableName, ColumnNames> keys;     // Of the captured tables, also those that are gone.
  std::map<TableName, ColumnNames> to_read;  // Those of them that a snapshot has yet to read.
  EarlyCatalog early;                        // Empty unless there is a position to go on from.
  Findings findings;
};

// `state` is null if it is not known.
Survey survey_database(Connection& connection, const Settings& settings, const State* state,
                       const CodecContext& codec, const std::stop_token& stop);

// Only the tables, for a pipeline that is running.
Survey survey_tables(Connection& connection, const Settings& settings, const TableStates& stored,
                     const CodecContext& codec);

// source.start_from, as a position on `server`. Throws UsageError.
std::optional<LogPosition> configured_start(const SourceSettings& settings, const std::string& server);

}  // namespace tailrace::mysql
