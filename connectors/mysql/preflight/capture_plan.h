#pragma once

#include <map>
#include <vector>
#include "connector/finding.h"
#include "mysql/catalog/catalog_table.h"
#include "mysql/catalog/server.h"
#include "mysql/codec/codec_context.h"

namespace tailrace::mysql {

// Which of the selected tables are captured, and why the others are not.
struct CapturePlan {
  std::vector<TablePtr> schemas;
  std::map<TableName, ColumnNames> keys;     // Of the captured tables, including stored ones that are gone.
  std::map<TableName, ColumnNames> to_read;  // The tables that a snapshot has yet to read, with their keys.
  EarlyCatalog early;                        // It has tables only if the request has a backlog.
  Findings findings;
};

struct CaptureRequest {
  const Settings& settings;
  const TableStates& stored;
  const Server& server;
  const LogStatus& log;  // It must be read before the tables are.
  const CodecContext& codec;
  bool has_run = false;      // The pipeline is not a new one.
  bool has_backlog = false;  // The log will be read from a position in the past.
};

CapturePlan plan_capture(Connection& connection, const CaptureRequest& request);

}  // namespace tailrace::mysql
