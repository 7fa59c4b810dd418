#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "postgres/log/log_server.h"

namespace tailrace::postgres {

// Asks the catalog about many tables at once, and keeps the answers until another frame is received. So no
// answer is older than the row that it serves.
class TableLookups {
 public:
  // `server` must outlive it.
  explicit TableLookups(LogServer& server) : server_(server) {}

  bool has(Oid table) const { return tables_.contains(table); }
  // Asks about those that it does not have.
  void load(const std::set<Oid>& tables);
  // Call it for each frame that comes from the server.
  void expire() {
    if (!tables_.empty()) [[unlikely]]
      clear();
  }

  // As LogServer::table(), without partitions.
  std::optional<CatalogTable> table(Oid oid);
  // As LogServer::types(), for a table that it has.
  TypeCatalog types(const std::vector<Oid>& oids);

 private:
  void clear();

  LogServer& server_;
  std::map<Oid, std::optional<CatalogTable>> tables_;
  std::set<Oid> types_asked_;
  TypeCatalog types_;
};

}  // namespace tailrace::postgres
