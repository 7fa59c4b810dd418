#include "postgres/log/dropped_relations.h"

#include <fmt/core.h>

#include <utility>

#include "postgres/catalog/server.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {

void DroppedRelations::look(Connection& catalog, const std::vector<Oid>& relations) {
  for (const ResultRow& row : catalog.query(fmt::format(
           "SELECT unnest({}) AS oid EXCEPT SELECT oid FROM pg_class", sql::oid_array(relations)))) {
    dropped_.insert(row.oid("oid"));
  }
  end_ = dropped_.empty() ? Lsn{} : reachable_wal_end(catalog);
}

std::optional<std::set<Oid>> DroppedRelations::take(Lsn position) {
  if (!end_ || position < *end_) return std::nullopt;
  end_.reset();
  return std::exchange(dropped_, {});
}

}  // namespace tailrace::postgres
