#pragma once

#include <map>
#include <set>
#include <string>

#include "connector/finding.h"
#include "postgres/catalog/captured_table.h"

// Alters a publication that tailrace manages. Adding or dropping a table needs a lock on it, and nothing here
// waits long for one.
namespace tailrace::postgres {

struct PublishOutcome {
  Oid publication = 0;       // The first one.
  bool has_altered = false;  // Tables were added, or options set.
  std::set<TableName> added;
  std::set<TableName> locked;           // Wanted, but not published: another session holds a lock.
  std::set<TableName> changed;          // Wanted, but not published: altered since they were described.
  std::set<TableName> still_published;  // Not wanted, but locked by another session.

  bool is_complete() const { return locked.empty() && changed.empty() && still_published.empty(); }
};

// Adds and drops tables until those of the two publications that are tailrace's list exactly these. It makes
// the first if that is missing. The outcome names the tables that have to wait for a later call.
PublishOutcome publish_exactly(Connection& connection, const Publishing& publishing,
                               const std::map<TableName, CatalogTable>& tables);

// Drops from the publication each of the suspects whose updates it makes fail. Returns those that could not
// be dropped because they are locked.
std::set<TableName> unpublish_unfit(Connection& connection, const std::string& name,
                                    const std::set<Oid>& suspects);

Finding still_published_warning(const TableName& table, const std::string& publication);

// Returns the tables that cannot be published now, because other sessions hold locks on them. It waits up to
// a second for those locks to go, and changes nothing.
std::set<TableName> find_locked(Connection& connection, const std::map<Oid, TableName>& tables);

}  // namespace tailrace::postgres
