#pragma once

#include <map>
#include <set>
#include <string>

#include "connector/finding.h"
#include "postgres/catalog/publication.h"

// Changes to a publication that tailrace manages. Each needs a lock on its table, and none waits long for it.
namespace tailrace::postgres {

struct PublishOutcome {
  Oid publication = 0;
  bool has_altered = false;  // Tables were added, or options set.
  std::set<TableName> added;
  // The tables that were wanted, but are not published:
  std::set<TableName> locked;     // another session holds a lock on them,
  std::set<TableName> changed;    // or they are no longer as they were described.
  std::set<TableName> lingering;  // Not wanted, but still published.

  bool is_complete() const { return locked.empty() && changed.empty() && lingering.empty(); }
};

// Makes the publication if it is missing, and has it list exactly these tables, as far as it can just now.
PublishOutcome publish_exactly(Connection& connection, const std::string& name,
                               const std::map<TableName, CatalogTable>& tables);

// Takes those of the suspects out of the publication whose updates it makes fail. Returns the ones that stay
// in it because they are locked.
std::set<TableName> unpublish_unfit(Connection& connection, const std::string& name,
                                    const std::set<Oid>& suspects);

Finding lingering_warning(const TableName& table, const std::string& publication);

// Those of the tables that could not be published now, since other sessions keep them locked. It waits a
// moment for them, and changes nothing.
std::set<TableName> find_locked(Connection& connection, const std::map<Oid, TableName>& tables);

}  // namespace tailrace::postgres
