#include "mysql/log/schema_changes.h"

#include <fmt/core.h>
#include <utility>
#include <vector>
#include "base/text.h"
#include "config/rule_conditions.h"

namespace tailrace::mysql {

void SchemaChanges::add(const CatalogTable& table) {
  Columns& columns = tables_[table.name];
  for (const CatalogColumn& column : table.columns) {
    columns[lower_case(column.name)] = {
        column.name, column.generation_expression.empty() ? type_signature(column.column_type) : ""};
  }
}

void SchemaChanges::forget_database(const std::string& database) {
  std::erase_if(tables_, [&](const auto& table) { return table.first.schema == database; });
}

std::optional<Drift> SchemaChanges::follow(Statement& statement, const QueryEvent& query,
                                           const TableRule& rule) {
  std::optional<Drift> drift;
  if (!statement.alterations.empty()) {
    Alteration& first = statement.alterations.front();
    // CREATE TABLE IF NOT EXISTS may have done nothing.
    if (statement.creates_table && !first.created && tables_.contains(first.table)) return std::nullopt;
    Columns& columns = tables_[first.table];
    if (statement.creates_table) {
      columns.clear();
    } else {
      drift = drift_of(statement, columns, query.is_strict, rule);
    }
    edit(columns, statement.edits, first);
  }
  // A table that is dropped or swapped is repaired anyway. Its next MODIFY will count as a change.
  if (statement.kind == Statement::Kind::discard_rows) {
    for (const TableName& name : statement.tables) tables_.erase(name);
  }
  return drift;
}

std::optional<Drift> SchemaChanges::drift_of(const Statement& statement, const Columns& columns,
                                             bool is_strict, const TableRule& rule) {
  using Fill = ColumnDefinition::Fill;
  std::optional<Drift> drift;
  // A repair covers every other clause. A backfill would leave the old keys of a converted column.
  const auto note = [&](bool is_every_row, std::string reason) {
    if (drift && (is_every_row || drift->extent == Drift::Extent::some_rows)) return;
    drift =
        Drift{is_every_row ? Drift::Extent::every_row : Drift::Extent::some_rows, std::move(reason), true};
  };
  if (statement.edits.has_unknown_clause) {
    note(false, "an ALTER TABLE may have changed its rows");
    return drift;
  }
  // A column that a `where` tests decides which rows are sent, and only a repair removes any.
  const auto is_unused = [&](const std::string& name) {
    return rule.leaves_out(name) && !tests_column(rule, name);
  };
  for (const auto& [from, to] : statement.alterations.front().renamed_columns) {
    if (from != to && !(is_unused(from) && is_unused(to)))
      note(!rule.leaves_out(from) && !tests_column(rule, to),
           fmt::format("column {} was renamed to {}", printable(from), printable(to)));
  }
  for (const ColumnDefinition& column : statement.edits.columns) {
    if (is_unused(column.name)) continue;
    if (column.old_name.empty()) {
      if (column.fill != Fill::null)
        note(column.fill == Fill::value && !tests_column(rule, column.name),
             fmt::format("column {} was added with a value", printable(column.name)));
      continue;
    }
    // Outside strict mode the server cuts a value to fit, and replaces a null.
    const auto old = columns.find(lower_case(column.old_name));
    if (!is_strict || !column.is_plain || old == columns.end() ||
        !keeps_values(old->second.signature, column.signature))
      note(false, fmt::format("column {} was altered", printable(column.name)));
  }
  return drift;
}

void SchemaChanges::edit(Columns& columns, const TableEdits& edits, Alteration& alteration) {
  for (std::string& name : alteration.dropped_columns) {
    if (const auto dropped = columns.extract(lower_case(name))) name = dropped.mapped().name;
  }
  std::vector<KnownColumn> defined;
  for (const auto& [from, to] : alteration.renamed_columns) {
    if (const auto renamed = columns.extract(lower_case(from)))
      defined.push_back({to, renamed.mapped().signature});
  }
  for (const ColumnDefinition& column : edits.columns)
    defined.push_back({column.name, column.is_plain ? column.signature : ""});
  for (const KnownColumn& column : defined) columns[lower_case(column.name)] = column;
}

}  // namespace tailrace::mysql
