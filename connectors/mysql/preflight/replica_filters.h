#pragma once

#include <string>
#include <vector>
#include "mysql/catalog/server.h"

namespace tailrace::mysql {

// The Replicate_* filters of one channel of a replica.
struct ReplicaFilters {
  std::vector<std::string> do_databases;
  std::vector<std::string> ignore_databases;
  std::vector<std::string> do_tables;
  std::vector<std::string> ignore_tables;
  std::vector<std::string> wild_do_tables;
  std::vector<std::string> wild_ignore_tables;

  // Whether the replica applies this table's rows.
  bool passes(const TableName& table, const Server& server) const;
};

// Returns an entry for each channel. There is none on a server that takes writes and applies nothing, since
// a promoted replica may still have its old channel.
std::vector<ReplicaFilters> load_replica_filters(Connection& connection, const Server& server);

}  // namespace tailrace::mysql
