#pragma once

#include <string>

#include "connector/table_reader.h"
#include "postgres/catalog/captured_table.h"

// Queries for rows by key. Only the server compares keys, and by the operators that their index uses.
namespace tailrace::postgres {

// The table without those that inherit from it, but with its partitions.
std::string from_clause(const CatalogTable& table);

std::string key_list_condition(const CatalogTable& table, const CatalogKey& key,
                               const std::vector<KeyCursor>& keys);

// The published rows among those selected, in key order. All of them if rows_max is 0.
std::string select_rows(const CapturedTable& table, const RowSelection& selection);
// The same in any order, for a selection that lists its keys.
std::string select_unordered(const CapturedTable& table, const RowSelection& selection);
// The same for a range of pages, which `pages` spells out. The system columns `places` come last.
std::string select_pages(const CapturedTable& table, const RowSelection& selection, const std::string& pages,
                         const std::vector<std::string>& places);

std::string select_key_after(const CapturedTable& table, const KeyCursor& after, std::size_t count);

// Locks the table and its partitions until the transaction ends. False if its name now means another table,
// or one of these columns is no longer as described; the transaction may then have failed.
bool lock_table(Connection& connection, const CatalogTable& table, std::vector<CatalogColumn> columns);

// For a transaction that holds one lock while it waits for another, which an application could deadlock with.
inline constexpr const char* brief_lock_waits = "SET LOCAL lock_timeout = 200";

// Has rows in key order come from the key's index. A sort would read the table for each range, and spill.
inline constexpr const char* no_sorts = "SET LOCAL enable_sort = off";

}  // namespace tailrace::postgres
