#include "postgres/log/toast_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "postgres/client/copy_rows.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"
#include "postgres/snapshot/row_sql.h"

namespace tailrace::postgres {
namespace {

bool is_unchanged(const Value& cell) {
  return cell.kind() == Value::Kind::unchanged;
}

// Today's column, if it is still the one that the log describes.
const CatalogColumn* same_column(const CatalogTable& table, const pgoutput::Relation::Column& logged) {
  const CatalogColumn* column = table.column(logged.name);
  return column && column->type == logged.type ? column : nullptr;
}

}  // namespace

std::optional<ToastReader::Gap> ToastReader::find_gap(const pgoutput::Relation& relation,
                                                      const TableSchema& schema,
                                                      const pgoutput::RowChange& row,
                                                      const pgoutput::Parser& cells) {
  const Cells& now = cells.new_cells();
  if (schema.key.empty() || now.size() != relation.columns.size()) return std::nullopt;
  const bool has_old = row.old != pgoutput::RowChange::Old::none && cells.old_cells().size() == now.size();
  const auto known = [&](std::size_t i) -> const Value& {
    return is_unchanged(now[i]) && has_old && !cells.old_cells()[i].is_null() ? cells.old_cells()[i] : now[i];
  };
  Gap gap{&relation, schema.key_names()};
  for (const std::size_t i : schema.key) {
    if (known(i).kind() != Value::Kind::text) return std::nullopt;
    gap.key.emplace_back(known(i).text());
  }
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (is_unchanged(known(i))) gap.columns.push_back(i);
  }
  if (gap.columns.empty()) return std::nullopt;
  return gap;
}

ToastReader::Outcome ToastReader::fetch(const std::vector<Gap>& gaps, std::size_t bytes_max) {
  std::map<Oid, Wanted> by_table;
  for (const Gap& gap : gaps) {
    Wanted& wanted = by_table.try_emplace(gap.relation->oid, Wanted{&gap}).first->second;
    wanted.keys.insert(gap.key);
    wanted.columns.insert(gap.columns.begin(), gap.columns.end());
  }
  // The log does not say when a table is dropped.
  constexpr std::size_t tables_kept_max = 1024;
  if (catalog_.size() > tables_kept_max) catalog_.clear();
  fetched_.clear();
  bytes_ = rows_read_ = 0;
  try {
    for (const auto& [oid, wanted] : by_table) {
      if (!fetch_table(wanted, bytes_max)) return Outcome::too_large;
    }
  } catch (const ServerError& error) {
    if (!error.is_lock_wait()) throw;
    connection_.query("ROLLBACK");
    return Outcome::locked;
  }
  return Outcome::done;
}

bool ToastReader::fetch_table(const Wanted& wanted, std::size_t bytes_max) {
  const pgoutput::Relation& relation = *wanted.first->relation;
  Fetched& fetched = fetched_[relation.oid];
  for (bool fresh = !catalog_.contains(relation.oid);; fresh = true, check_stop(connection_.stop())) {
    if (fresh) catalog_[relation.oid] = load_tables(connection_, {&relation.oid, 1})[relation.oid];
    const CatalogTable& table = catalog_.at(relation.oid);

    const auto key = std::ranges::find(table.keys, wanted.first->key_names, &CatalogKey::columns);
    std::vector<CatalogColumn> columns;
    for (const std::string& name : wanted.first->key_names) {
      const CatalogColumn* column =
          same_column(table, *std::ranges::find(relation.columns, name, &pgoutput::Relation::Column::name));
      if (column) columns.push_back(*column);
    }
    const bool has_key = key != table.keys.end() && columns.size() == key->columns.size();
    fetched.columns.clear();
    fetched.denied.clear();
    for (const std::size_t index : wanted.columns) {
      const CatalogColumn* column = has_key ? same_column(table, relation.columns[index]) : nullptr;
      if (column == nullptr) continue;
      if (!column->readable) {
        fetched.denied.push_back(index);
        continue;
      }
      columns.push_back(*column);
      fetched.columns.push_back(index);
    }
    if (!fresh && fetched.columns.size() < wanted.columns.size()) continue;
    if (fetched.columns.empty()) return true;

    connection_.query(fmt::format("BEGIN READ ONLY; {}", brief_lock_waits));
    const bool is_current = lock(table, columns, fresh);
    const bool fits = is_current && read_rows(table, *key, columns, wanted, bytes_max);
    connection_.query("ROLLBACK");
    if (is_current) return fits;
  }
}

// False if the table is no longer as described. That includes a grant that was revoked since.
bool ToastReader::lock(const CatalogTable& table, const std::vector<CatalogColumn>& columns, bool fresh) {
  try {
    return lock_table(connection_, table, columns);
  } catch (const ServerError& error) {
    constexpr std::string_view insufficient_privilege = "42501";
    if (fresh || error.code() != insufficient_privilege) throw;
    return false;
  }
}

bool ToastReader::read_rows(const CatalogTable& table, const CatalogKey& key,
                            const std::vector<CatalogColumn>& columns, const Wanted& wanted,
                            std::size_t bytes_max) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const CatalogColumn& column : columns) names.push_back(column.name);
  CopyRows rows(connection_);
  rows.start(fmt::format("SELECT {} {} WHERE {}", sql::names(names), from_clause(table),
                         key_list_condition(table, key, {wanted.keys.begin(), wanted.keys.end()})),
             columns.size());
  bool fits = true;
  while (rows.next()) {
    fits = fits && bytes_ <= bytes_max;
    if (!fits) continue;
    const std::span<const Value> cells = rows.cells();
    KeyCursor cursor;
    for (const Value& cell : cells.first(key.columns.size())) cursor.emplace_back(cell.text());
    auto& values = fetched_.at(table.oid).rows[cursor];
    for (const Value& cell : cells.subspan(key.columns.size())) {
      values.push_back(cell.is_null() ? std::nullopt : std::optional<std::string>(cell.text()));
      bytes_ += cell.text().size();
    }
    ++rows_read_;
  }
  return fits;
}

bool ToastReader::fill(const Gap& gap, Cells& cells, std::vector<std::size_t>& filled) const {
  const Fetched& fetched = fetched_.at(gap.relation->oid);
  const auto row = fetched.rows.find(gap.key);
  bool all_found = true;
  for (const std::size_t index : gap.columns) {
    if (std::ranges::count(fetched.denied, index) > 0) {
      // That matters only if the column is sent.
      cells[index] = Value::invalid("the log leaves it out, and the role lacks SELECT on it");
      continue;
    }
    const auto place = std::ranges::find(fetched.columns, index);
    all_found = all_found && place != fetched.columns.end();
    if (place == fetched.columns.end() || row == fetched.rows.end()) continue;
    const std::optional<std::string>& value = row->second[place - fetched.columns.begin()];
    cells[index] = value ? Value::of_text(*value) : Value();
    filled.push_back(index);
  }
  return all_found;
}

}  // namespace tailrace::postgres
