#include "mysql/catalog/tables.h"

#include <fmt/core.h>
#include <algorithm>
#include <set>
#include "base/text.h"
#include "mysql/errors.h"
#include "mysql/position/pieces.h"
#include "mysql/sql.h"

namespace tailrace::mysql {
namespace {

std::string where_table(const TableName& name) {
  return fmt::format("WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}", sql_text(name.schema),
                     sql_text(name.table));
}

// MariaDB's information_schema leaves out a table whose lock it could not get, with only a warning.
std::vector<TextRow> query_catalog(Connection& connection, const std::string& sql) {
  std::vector<TextRow> rows = connection.query(sql);
  if (!rows.empty() || connection.flavor() != Flavor::mariadb) return rows;
  for (const TextRow& warning : connection.query("SHOW WARNINGS")) {
    const unsigned number = parse_integer<unsigned>(warning.at(1).value_or("")).value_or(0);
    if (number == code::lock_timeout || number == code::deadlock)
      throw ServerError(number, warning.at(2).value_or(""));
  }
  return rows;
}

std::vector<CatalogKey> load_keys(Connection& connection, const CatalogTable& table) {
  enum Cell : std::uint8_t {
    repeats = 1,
    index = 2,
    column = 4,
    order = 5,
    prefix = 7,
    null = 9,
    type = 10,
    use = 13
  };
  const char* const unusable = connection.flavor() == Flavor::mysql ? "NO" : "YES";  // Visible, or Ignored.
  std::vector<CatalogKey> keys;
  std::set<std::string> unfit;
  for (const TextRow& row : connection.query("SHOW INDEX FROM " + sql_name(table.name))) {
    const std::string name = row.at(index).value_or("");
    if (row.at(repeats) != "0" || row.at(null) == "YES" || !row.at(column)) unfit.insert(name);
    if (keys.empty() || keys.back().index != name) keys.push_back({.index = name});
    CatalogKey& key = keys.back();
    key.columns.push_back(row.at(column).value_or(""));
    key.descending.push_back(row.at(order) == "D");
    key.ordered = key.ordered && !row.at(prefix) && row.at(type) != "HASH" && row.at(use) != unusable;
  }
  std::erase_if(keys, [&](const CatalogKey& key) { return unfit.contains(key.index); });
  return keys;
}

}  // namespace

std::vector<TableName> list_tables(Connection& connection, bool folds_case) {
  std::vector<TableName> names;
  for (const TextRow& row :
       connection.query(fmt::format("SELECT {0}(TABLE_SCHEMA), {0}(TABLE_NAME) FROM information_schema.TABLES"
                                    " WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')",
                                    folds_case ? "LOWER" : ""))) {
    TableName name{row.at(0).value_or(""), row.at(1).value_or("")};
    if (!is_system_database(name.schema)) names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

std::optional<CatalogTable> load_table(Connection& connection, const TableName& name) {
  const std::string where = where_table(name);
  const std::vector<TextRow> found = query_catalog(
      connection,
      "SELECT TABLE_TYPE, t.ENGINE, CREATE_TIME, TABLE_ROWS, TRANSACTIONS FROM information_schema.TABLES t"
      " LEFT JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE " +
          where);
  if (found.empty()) return std::nullopt;
  const TextRow& row = found.front();
  CatalogTable table{.name = name,
                     .type = row.at(0).value_or(""),
                     .engine = row.at(1).value_or(""),
                     .created = row.at(2).value_or(""),
                     .transactional = row.at(4) == "YES",
                     .rows_estimated = parse_integer<std::uint64_t>(row.at(3).value_or("")).value_or(0)};
  if (!table.holds_rows()) return table;
  for (const TextRow& cells : query_catalog(
           connection, fmt::format("SELECT {} FROM information_schema.COLUMNS {} ORDER BY ORDINAL_POSITION",
                                   catalog_column_fields, where))) {
    table.columns.push_back(parse_catalog_column(cells));
  }
  try {
    table.keys = load_keys(connection, table);
  } catch (const ServerError& error) {
    if (error.is_stale_name()) return std::nullopt;
    if (!error.is_denial()) throw;
  }
  return table;
}

ColumnNames load_column_names(Connection& connection, const TableName& name) {
  const char* const limit =
      connection.flavor() == Flavor::mariadb ? "SET STATEMENT lock_wait_timeout = 1 FOR " : "";
  ColumnNames names;
  for (const TextRow& row : query_catalog(
           connection,
           fmt::format("{}SELECT COLUMN_NAME FROM information_schema.COLUMNS {} ORDER BY ORDINAL_POSITION",
                       limit, where_table(name))))
    names.push_back(row.at(0).value_or(""));
  return names;
}

bool is_denied(Connection& connection, const TableName& name) {
  try {
    connection.query(fmt::format("SELECT * FROM {} LIMIT 0", sql_name(name)));
    return false;
  } catch (const ServerError& error) {
    if (!error.is_denial() && !error.is_stale_name()) throw;
    return error.is_denial();
  }
}

bool may_lock_tables(Connection& connection, const std::string& database) {
  // The server checks the privilege before it looks for the table, so nothing need be locked to find out.
  try {
    connection.query(fmt::format("LOCK TABLES {} READ", sql_name({database, "tailrace: no such table"})));
    connection.query("UNLOCK TABLES");
    return true;
  } catch (const ServerError& error) {
    if (!error.is_denial() && !error.is_stale_name()) throw;
    return error.number() != code::database_denied;
  }
}

bool has_cascades(Connection& connection, const TableName& name) {
  // MariaDB's information_schema hides constraints from an account that may only read.
  const std::string definition =
      connection.query("SHOW CREATE TABLE " + sql_name(name)).at(0).at(1).value_or("");
  return std::ranges::any_of(pieces_of(definition, '\n'), [](std::string_view line) {
    const auto says = [&](std::string_view words) { return line.find(words) != std::string_view::npos; };
    return line.starts_with("CONSTRAINT") && says(" FOREIGN KEY ") && (says(" CASCADE") || says(" SET NULL"));
  });
}

}  // namespace tailrace::mysql
