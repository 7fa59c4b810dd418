#include "mysql/catalog/column_grants.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/text.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {
namespace {

bool may_read_column(const CatalogTable& table, const std::string& name) {
  return std::ranges::any_of(table.columns,
                             [&](const CatalogColumn& column) { return names_column(name, column.name); });
}

std::string grant_of_columns(const TableName& table, ColumnNames columns, const std::string& account) {
  for (std::string& column : columns) column = sql_name(column);
  return fmt::format("GRANT SELECT ({}) ON {} TO {};", join(columns, ", "), sql_name(table), account);
}

// The catalog does not name a column on which the account has no privilege. So this can only check that the
// rule excludes at least as many unseen columns as the table has.
bool may_leave_out_all_unreadable(const CatalogTable& table, const TableRule& rule) {
  if (!rule.included.empty() || !std::ranges::all_of(rule.excluded, &Pattern::is_literal)) return true;
  const auto is_unreadable = [&](const Pattern& name) { return !may_read_column(table, name.text()); };
  return static_cast<std::size_t>(std::ranges::count_if(rule.excluded, is_unreadable)) >=
         table.unreadable_min;
}

}  // namespace

bool leaves_columns_out(const TableRule& rule) {
  return !rule.included.empty() || !rule.excluded.empty();
}

std::string grant_to_read(const TableName& table, const TableRule& rule, const std::string& account) {
  return fmt::format("GRANT SELECT{} ON {} TO {};",
                     leaves_columns_out(rule) ? " (<each column that is sent>)" : "", sql_name(table),
                     account);
}

std::optional<Finding> reading_problem(const CatalogTable& table, const TableRule& rule,
                                       const std::string& account) {
  ColumnNames needed = table.denied_columns;
  std::erase_if(needed, [&](const std::string& column) { return rule.leaves_out(column); });
  if (needed.empty() && !table.columns.empty() && may_leave_out_all_unreadable(table, rule))
    return std::nullopt;
  const bool by_column = leaves_columns_out(rule);
  return Finding::problem(fmt::format("account {} may not read all of {}{}", account, table.name.dotted(),
                                      by_column ? " that is sent" : ""),
                          by_column && !needed.empty() ? grant_of_columns(table.name, needed, account)
                                                       : grant_to_read(table.name, rule, account));
}

std::optional<Finding> reading_warning(const CatalogTable& table, const TableRule& rule,
                                       const std::string& account) {
  ColumnNames unseen;
  for (const Pattern& name : rule.included) {
    if (name.is_literal() && !rule.leaves_out(name.text()) && !may_read_column(table, name.text()))
      unseen.push_back(name.text());
  }
  if (!table.lacks_columns || unseen.empty()) return std::nullopt;
  return Finding::warning(
      fmt::format("{} has no column {} that account {} may read, so rows that are read lack it",
                  table.name.dotted(), join(unseen, " or "), account),
      grant_of_columns(table.name, unseen, account));
}

}  // namespace tailrace::mysql
