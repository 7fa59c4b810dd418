#pragma once

#include <string>

#include "postgres/catalog/captured_table.h"

namespace tailrace::postgres {

// A connection whose transaction has imported an exported snapshot. Only one thread at a time may use it.
class SnapshotSession {
 public:
  SnapshotSession(const SourceSettings& settings, const std::string& snapshot_name, std::stop_token stop);

  Connection& connection() { return connection_; }

  // Exports the snapshot under a new name, which is valid for as long as this session lasts. Call it before
  // any lock().
  std::string export_again();

  // Keeps DDL from changing the table until unlock(). A snapshot fixes rows, but not names, columns or files,
  // so this throws Outage if any of those has changed since the snapshot was taken.
  void lock(const CapturedTable& table);
  void unlock();

 private:
  bool has_same_files(const CatalogTable& table);

  SilenceLimits limits_;
  Connection connection_;
};

}  // namespace tailrace::postgres
