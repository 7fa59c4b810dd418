#pragma once

#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include "mysql/catalog/catalog_table.h"
#include "mysql/catalog/server.h"

namespace tailrace::mysql {

// Notices that two tables have swapped names since a snapshot's position. The catalog cannot show that if
// they are alike and were created in the same second, so for such tables this looks in the binlog. For one
// thread at a time.
class RenameSearch {
 public:
  // Construct it before the position is taken.
  RenameSearch(Connection& connection, Server server);

  void begin_at(FilePlace position) { from_ = std::move(position); }

  // The caller holds the table's lock until the snapshot ends, so any rename of it is in the binlog by now.
  // No part of the binlog is read twice.
  bool finds(const CatalogTable& table, Connection& connection, const std::stop_token& stop);

 private:
  void search(Connection& connection, const std::stop_token& stop);

  Server server_;
  std::set<std::string> shared_times_;  // The seconds in which more than one table was created.
  std::string recent_time_;             // From this second on, there may yet be more.
  FilePlace from_;
  std::set<TableName> checked_;
  std::set<TableName> renamed_;  // In lower case.
};

}  // namespace tailrace::mysql
