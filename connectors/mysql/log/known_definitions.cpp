#include "mysql/log/known_definitions.h"

#include <algorithm>
#include <array>
#include <tuple>
#include "config/table_rules.h"
#include "mysql/catalog/stored_definition.h"
#include "mysql/protocol/tokenizer.h"

namespace tailrace::mysql {
namespace {

bool statement_names(const QueryEvent& query, const std::string& column) {
  for (Tokenizer tokens(query); !tokens.at_end();) {
    const Token token = tokens.take();
    if (token.is_name() && names_column(token.value(), column)) return true;
  }
  return false;
}

bool is_decoded_alike(const CatalogColumn& a, const CatalogColumn& b) {
  const auto facts = [](const CatalogColumn& column) {
    return std::tuple(column.data_type, column.precision, column.generation_expression == "ROW END");
  };
  return facts(a) == facts(b);
}

}  // namespace

void KnownDefinitions::add(const TableName& name, std::string_view text) {
  if (!text.empty() && !tables_.contains(name)) tables_[name] = {read_definition(name, text)};
}

void KnownDefinitions::follow(const Statement& statement, const QueryEvent& query) {
  using Kind = Statement::Kind;
  if (statement.kind == Kind::drop_database)
    std::erase_if(tables_, [&](const auto& table) { return table.first.schema == statement.name; });
  if (statement.kind != Kind::define && statement.kind != Kind::discard_rows) return;

  for (const TableName& name : statement.tables) {
    const auto known = tables_.find(name);
    if (known == tables_.end()) continue;
    known->second.is_altered = true;
    // This is a DROP TABLE.
    if (statement.kind == Kind::discard_rows && statement.alterations.empty()) tables_.erase(known);
  }
  for (const Alteration& alteration : statement.alterations) {
    auto known = tables_.extract(alteration.table);
    tables_.erase(alteration.new_name);
    if (!known || alteration.created) continue;
    alter(known.mapped(), alteration, query);
    known.key() = alteration.new_name;
    tables_.insert(std::move(known));
  }
}

void KnownDefinitions::alter(Known& known, const Alteration& alteration, const QueryEvent& query) {
  // A statement with none of these words can only rename a column, which leaves its type as it is.
  const bool may_retype = std::ranges::any_of(std::array{"ADD", "CHANGE", "DROP", "MODIFY"},
                                              [&](const char* word) { return statement_names(query, word); });
  std::set<std::string> named;
  for (CatalogColumn& column : known.table.columns) {
    const bool is_named =
        known.named_columns.contains(column.name) || (may_retype && statement_names(query, column.name));
    const auto rename = std::ranges::find_if(alteration.renamed_columns, [&](const auto& names) {
      return names_column(names.first, column.name);
    });
    if (rename != alteration.renamed_columns.end()) column.name = rename->second;
    if (is_named) named.insert(column.name);
  }
  known.named_columns = std::move(named);
}

TableDefinition KnownDefinitions::describe(const TableMap& map, const CatalogTable* today,
                                           const ColumnNames& key,
                                           const std::function<bool()>& is_catalog_newer) {
  const bool is_known = tables_.contains(map.name);
  Known& known = tables_[map.name];
  CatalogTable then = today ? *today : CatalogTable{.keys = known.table.keys};
  then.name = map.name;

  ColumnNames key_then = key_in_log(map, today, key);
  // Under grants on single columns, only the catalog knows which keys the account may read.
  if (today && is_known && !known.is_altered && !today->lacks_columns) {
    ColumnNames known_key = key_in_log(map, &known.table, key);
    if (known_key != key_then && is_catalog_newer()) {
      then.keys = known.table.keys;
      key_then = std::move(known_key);
    }
  }
  for (const CatalogColumn& column : known.table.columns) {
    if (known.named_columns.contains(column.name)) continue;
    const auto same_name = std::ranges::find(then.columns, column.name, &CatalogColumn::name);
    if (same_name == then.columns.end()) {
      then.columns.push_back(column);
    } else if (!is_decoded_alike(column, *same_name) && is_catalog_newer()) {
      *same_name = column;
    }
  }
  const auto is_mapped = [&](const std::string& name) {
    return std::ranges::count(map.columns, name, &MappedColumn::name) > 0;
  };
  std::erase_if(then.columns, [&](const CatalogColumn& column) { return !is_mapped(column.name); });
  if (known.table.type == "SYSTEM VERSIONED" && is_mapped("row_end")) then.type = known.table.type;

  TableDefinition table = then.definition({});
  table.key = std::move(key_then);
  table.is_gone = today == nullptr;
  known = {read_definition(map.name, table.stored)};
  return table;
}

}  // namespace tailrace::mysql
