#pragma once

#include <map>
#include <set>
#include <vector>
#include "connector/finding.h"
#include "mysql/catalog/catalog_cache.h"
#include "mysql/catalog/server.h"
#include "mysql/catalog/shared_catalog.h"
#include "mysql/codec/codec_context.h"

namespace tailrace::mysql {

// Which of the selected tables are captured, and why the others are not.
struct CapturePlan {
  std::vector<TablePtr> schemas;
  std::map<TableName, ColumnNames> keys;     // Of the captured tables, including stored ones that are gone.
  std::map<TableName, ColumnNames> to_read;  // The tables that a snapshot has yet to read, with their keys.
  SharedCatalog::Tables captured;
  // A new pipeline's tables that no snapshot can read. They are backfilled, as if they had appeared later.
  std::set<TableName> found_later;
  std::vector<TableName> locked;  // As Source::locked_tables().
  ForeignKeyGraph foreign_keys;   // Of the captured tables.
  bool waits_for_lock = false;    // A table is left out only until its lock is released.
  Findings findings;
};

struct CaptureRequest {
  const Settings& settings;
  const CatalogCache& catalog;
  const TableStates& stored;
  const Server& server;
  const CodecContext& codec;
  bool has_run = false;  // The pipeline is not a new one.
};

CapturePlan plan_capture(Connection& connection, const CaptureRequest& request);

}  // namespace tailrace::mysql
