#pragma once

#include <string>

#include "connector/table_reader.h"
#include "postgres/catalog/captured_table.h"

// Builds the queries that read a table's rows. Only the server compares keys, and it uses the same operators
// as the key's index.
namespace tailrace::postgres {

// Returns a FROM clause that includes the table's partitions, but not the tables that inherit from it.
std::string from_clause(const CatalogTable& table);

std::string key_list_condition(const CatalogTable& table, const CatalogKey& key,
                               const std::vector<KeyCursor>& keys);

// Selects the published rows of the selection, in key order. A rows_max of 0 is no limit.
std::string select_rows(const CapturedTable& table, const RowSelection& selection);
// The same in any order, for a selection that lists its keys.
std::string select_unordered(const CapturedTable& table, const RowSelection& selection);
// The same for a range of pages, with `pages` as its SQL condition. The system columns in `places` are
// selected after the table's own.
std::string select_pages(const CapturedTable& table, const RowSelection& selection, const std::string& pages,
                         const std::vector<std::string>& places);

// Selects the key that lies `count` keys past `after`.
std::string select_key_after(const CapturedTable& table, const KeyCursor& after, std::size_t count);

// Locks the table and its partitions until the transaction ends. Returns false if its name now means another
// table, or one of these columns is no longer as described. The transaction may then be in the failed state.
bool lock_table(Connection& connection, const CatalogTable& table, const std::vector<CatalogColumn>& columns);
// Its two halves, for a caller that sends the query itself. The query may also fail with a stale name.
std::string lock_query(const CatalogTable& table, const std::vector<CatalogColumn>& columns);
bool is_as_described(const Result& locked, const std::vector<CatalogColumn>& columns);
// Whether the table's name still means that table, as a condition in SQL.
std::string has_its_name(const CatalogTable& table);

// A transaction that waits for one lock while it holds another could deadlock with the application. This
// makes it give up first.
inline constexpr const char* brief_lock_waits = "SET LOCAL lock_timeout = 200";

// This makes the planner take rows in key order from the key's index. A sort would read the whole table for
// each range, and spill to disk.
inline constexpr const char* no_sorts = "SET LOCAL enable_sort = off";

}  // namespace tailrace::postgres
