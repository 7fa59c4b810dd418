#include "postgres/snapshot/range_sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "postgres/sql.h"

namespace tailrace::postgres {
namespace {

// `strict` is < or >, and `last` the operator for the key's last column.
std::string compare_key(const CapturedTable& table, const KeyCursor& cursor, std::string_view strict,
                        std::string_view last) {
  const CatalogKey& key = table.key;
  if (cursor.size() != key.columns.size()) {
    throw Failure("the stored snapshot cursor of " + table.catalog.name.dotted() + " does not fit its key",
                  "run `tailrace resync FILE --yes`");
  }
  std::vector<std::string> values;
  values.reserve(cursor.size());
  for (std::size_t i = 0; i < cursor.size(); ++i) {
    values.push_back(sql::text(cursor[i]) + "::" + table.catalog.column(key.columns[i])->type_sql);
  }
  if (std::ranges::count(key.operator_schemas, "pg_catalog") == std::ssize(key.columns)) {
    return fmt::format("({}) {} ({})", sql::names(key.columns), last, join(values, ", "));
  }

  // An extension's operators are not on the search path, and without them citext would compare as text while
  // it sorts as citext. A row comparison cannot name an operator for each column.
  const auto term = [&](std::size_t i, std::string_view op) {
    return fmt::format("{} OPERATOR({}.{}) {}", sql::name(key.columns[i]), sql::name(key.operator_schemas[i]),
                       op, values[i]);
  };
  std::string condition = term(values.size() - 1, last);
  for (std::size_t i = values.size() - 1; i-- > 0;) {
    condition =
        fmt::format("{} AND ({} OR ({}))", term(i, std::string(strict) + '='), term(i, strict), condition);
  }
  return condition;
}

}  // namespace

std::string from_clause(const CatalogTable& table) {
  return (table.partitioned ? "FROM " : "FROM ONLY ") + sql::name(table.name);
}

std::string range_condition(const CapturedTable& table, const KeyRange& range) {
  std::vector<std::string> terms;
  if (!range.after.empty()) terms.push_back(compare_key(table, range.after, ">", ">"));
  if (!range.through.empty()) terms.push_back(compare_key(table, range.through, "<", "<="));
  if (!table.row_filter.empty()) terms.push_back('(' + table.row_filter + ')');
  return join(terms, " AND ");
}

std::string select_range(const CapturedTable& table, const KeyRange& range) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const CatalogColumn& column : table.columns) names.push_back(column.name);
  std::string query = fmt::format("SELECT {} {}", sql::names(names), from_clause(table.catalog));
  if (const std::string condition = range_condition(table, range); !condition.empty())
    query += " WHERE " + condition;
  if (!table.key.columns.empty()) query += " ORDER BY " + sql::names(table.key.columns);
  return query;
}

}  // namespace tailrace::postgres
