#pragma once

#include <string>

#include "postgres/catalog/captured_table.h"

namespace tailrace::postgres {

// A connection that sees the database as an exported snapshot does. For one thread at a time.
class SnapshotSession {
 public:
  SnapshotSession(const SourceSettings& settings, const std::string& snapshot_name, std::stop_token stop);

  Connection& connection() { return connection_; }

  // Gives the snapshot a name that lasts as long as this session. Must come before any lock().
  std::string export_again();

  // Keeps the table from changing shape until unlock(). The snapshot freezes rows but not names, columns or
  // files, so this throws Outage if any of those has changed since.
  void lock(const CapturedTable& table);
  void unlock();

 private:
  bool has_same_files(const CatalogTable& table);

  SilenceLimits limits_;
  Connection connection_;
};

}  // namespace tailrace::postgres
