#include "postgres/log/table_lookups.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "postgres/catalog/types.h"

namespace tailrace::postgres {

void TableLookups::load(const std::set<Oid>& tables) {
  std::vector<Oid> missing;
  std::ranges::copy_if(tables, std::back_inserter(missing), [&](Oid oid) { return !has(oid); });
  if (missing.empty()) return;
  for (auto& [oid, found] : server_.tables_among(missing)) tables_[oid] = std::move(found);
  for (const Oid oid : missing) tables_.try_emplace(oid);
}

std::optional<CatalogTable> TableLookups::table(Oid oid) {
  load({oid});
  return tables_.at(oid);
}

TypeCatalog TableLookups::types(const std::vector<Oid>& oids) {
  const auto is_known = [&](Oid oid) { return types_asked_.contains(oid) || types_.types.contains(oid); };
  if (!std::ranges::all_of(oids, is_known)) {
    types_asked_.insert(oids.begin(), oids.end());
    for (const auto& [oid, found] : tables_) {
      if (!found) continue;
      for (const CatalogColumn& column : found->columns) types_asked_.insert(column.type);
    }
    types_ = server_.types(std::vector(types_asked_.begin(), types_asked_.end()));
  }
  return pick_types(types_, oids);
}

void TableLookups::clear() {
  tables_.clear();
  types_asked_.clear();
  types_ = {};
}

}  // namespace tailrace::postgres
