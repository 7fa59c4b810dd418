#include "postgres/snapshot/row_sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

// Builds conditions on a table's key. An extension's operators are not on the search path, so without naming
// them, citext would compare as text although it sorts as citext. A row comparison cannot name an operator
// for each column, so such a key is compared column by column.
class KeySql {
 public:
  KeySql(const CatalogTable& table, const CatalogKey& key) : table_(table), key_(key) {
    for (const std::string& name : key.columns) {
      const CatalogColumn& column = *table.column(name);
      casts_.push_back("::" + column.base_type_sql);
      // A domain over an enum has no operators of its own.
      columns_.push_back(sql::name(name) + (column.is_domain ? casts_.back() : ""));
    }
  }

  // `strict` is < or >, and `last` the operator for the key's last column.
  std::string compare(const KeyCursor& cursor, std::string_view strict, std::string_view last) const {
    const std::vector<std::string> values = literals(cursor);
    if (is_built_in()) return fmt::format("({}) {} ({})", join(columns_, ", "), last, join(values, ", "));
    std::string condition = term(values.size() - 1, last, values);
    for (std::size_t i = values.size() - 1; i-- > 0;) {
      condition = fmt::format("{} AND ({} OR ({}))", term(i, std::string(strict) + '=', values),
                              term(i, strict, values), condition);
    }
    return condition;
  }

  std::string any_of(const std::vector<KeyCursor>& keys) const {
    std::vector<std::string> items;
    for (const KeyCursor& cursor : keys) {
      std::vector<std::string> parts = literals(cursor);
      for (std::size_t i = 0; i < parts.size() && !is_built_in(); ++i) parts[i] = term(i, "=", parts);
      items.push_back('(' + join(parts, is_built_in() ? ", " : " AND ") + ')');
    }
    if (!is_built_in()) return '(' + join(items, " OR ") + ')';
    return fmt::format("({}) IN ({}{})", join(columns_, ", "), columns_.size() > 1 ? "VALUES " : "",
                       join(items, ", "));
  }

 private:
  bool is_built_in() const {
    return std::ranges::count(key_.operator_schemas, "pg_catalog") == std::ssize(columns_);
  }

  std::vector<std::string> literals(const KeyCursor& cursor) const {
    if (cursor.size() != columns_.size()) {
      throw Failure("a stored cursor of " + table_.name.dotted() + " does not fit its key", resync_fix);
    }
    std::vector<std::string> values;
    values.reserve(cursor.size());
    for (std::size_t i = 0; i < cursor.size(); ++i) values.push_back(sql::text(cursor[i]) + casts_[i]);
    return values;
  }

  std::string term(std::size_t i, std::string_view op, const std::vector<std::string>& values) const {
    return fmt::format("{} OPERATOR({}.{}) {}", columns_[i], sql::name(key_.operator_schemas[i]), op,
                       values[i]);
  }

  const CatalogTable& table_;
  const CatalogKey& key_;
  std::vector<std::string> columns_;
  std::vector<std::string> casts_;
};

std::string column_list(const std::vector<CatalogColumn>& columns) {
  std::vector<std::string> items;
  items.reserve(columns.size());
  for (const CatalogColumn& column : columns)
    items.push_back(column.readable ? sql::name(column.name) : "NULL");
  return join(items, ", ");
}

std::string select_where(const CapturedTable& table, const RowSelection& selection, const std::string& list,
                         std::vector<std::string> terms, const std::vector<std::string>& order) {
  if (!selection.keys.empty()) terms.push_back(KeySql(table.catalog, table.key).any_of(selection.keys));
  if (!table.row_filter.empty()) terms.push_back('(' + table.row_filter + ')');
  if (!selection.where.empty()) terms.push_back(selection.where);

  std::string query = fmt::format("SELECT {} {}", list, from_clause(table.catalog));
  if (!terms.empty()) query += " WHERE " + join(terms, " AND ");
  if (!order.empty()) query += " ORDER BY " + sql::names(order);
  if (selection.rows_max > 0) query += fmt::format(" LIMIT {}", selection.rows_max);
  return query;
}

}  // namespace

std::string from_clause(const CatalogTable& table) {
  return (table.partitioned ? "FROM " : "FROM ONLY ") + sql::name(table.name);
}

std::string key_list_condition(const CatalogTable& table, const CatalogKey& key,
                               const std::vector<KeyCursor>& keys) {
  return KeySql(table, key).any_of(keys);
}

std::string select_rows(const CapturedTable& table, const RowSelection& selection) {
  const KeySql key(table.catalog, table.key);
  std::vector<std::string> terms;
  if (!selection.range.after.empty()) terms.push_back(key.compare(selection.range.after, ">", ">"));
  if (!selection.range.through.empty()) terms.push_back(key.compare(selection.range.through, "<", "<="));
  return select_where(table, selection, column_list(table.columns), std::move(terms), table.key.columns);
}

std::string select_unordered(const CapturedTable& table, const RowSelection& selection) {
  return select_where(table, selection, column_list(table.columns), {}, {});
}

std::string select_pages(const CapturedTable& table, const RowSelection& selection, const std::string& pages,
                         const std::vector<std::string>& places) {
  return select_where(table, selection, column_list(table.columns) + ", " + sql::names(places), {pages}, {});
}

std::string select_key_after(const CapturedTable& table, const KeyCursor& after, std::size_t count) {
  return fmt::format("SELECT {0} {1} WHERE {2} ORDER BY {0} OFFSET {3} LIMIT 1",
                     sql::names(table.key.columns), from_clause(table.catalog),
                     after.empty() ? "true" : KeySql(table.catalog, table.key).compare(after, ">", ">"),
                     count - 1);
}

std::string has_its_name(const CatalogTable& table) {
  return fmt::format("{}::regclass::oid = {}", sql::text(sql::name(table.name)), table.oid);
}

// Planning the query takes the locks. It resolves names by the current catalog, even under an older snapshot.
std::string lock_query(const CatalogTable& table, const std::vector<CatalogColumn>& columns) {
  std::vector<std::string> names;
  std::vector<std::string> types_now;
  std::vector<Oid> types_then;
  for (const CatalogColumn& column : columns) {
    if (!column.readable) continue;
    names.push_back(column.name);
    types_now.push_back(fmt::format("pg_typeof(t.{})", sql::name(column.name)));
    types_then.push_back(column.type);
  }
  return fmt::format(
      "SELECT {} AND ARRAY[{}]::oid[] = {}, t.* FROM (SELECT) one LEFT JOIN (SELECT {} {} LIMIT 0) t ON true",
      has_its_name(table), join(types_now, ", "), sql::oid_array(types_then), sql::names(names),
      from_clause(table));
}

bool is_as_described(const Result& locked, const std::vector<CatalogColumn>& columns) {
  int place = 0;
  return locked.first().text(0) == "t" && std::ranges::all_of(columns, [&](const CatalogColumn& column) {
           return !column.readable || locked.table_column(++place) == column.number;
         });
}

bool lock_table(Connection& connection, const CatalogTable& table,
                const std::vector<CatalogColumn>& columns) {
  try {
    return is_as_described(connection.query(lock_query(table, columns)), columns);
  } catch (const ServerError& error) {
    if (!error.is_stale_name()) throw;
    return false;
  }
}

}  // namespace tailrace::postgres
