#include "postgres/log/toast_reader.h"

#include <algorithm>

namespace tailrace::postgres {
namespace {

bool is_unchanged(const Value& cell) {
  return cell.kind() == Value::Kind::unchanged;
}

// The catalog's column, or null if it no longer has the name and the type that the log gives.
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

ToastReader::Outcome ToastReader::fetch(const std::vector<Gap>& gaps, std::size_t bytes_max, bool may_wait) {
  std::map<Oid, Wanted> by_table;
  for (const Gap& gap : gaps) {
    Wanted& wanted = by_table.try_emplace(gap.relation->oid, Wanted{&gap}).first->second;
    wanted.keys.insert(gap.key);
    wanted.columns.insert(gap.columns.begin(), gap.columns.end());
    wanted.columns.insert(gap.tested.begin(), gap.tested.end());
  }
  look_up_new_tables(by_table);
  fetched_.clear();
  bytes_ = rows_read_ = 0;
  for (const auto& [oid, wanted] : by_table) {
    if (const Outcome outcome = fetch_table(wanted, bytes_max, may_wait); outcome != Outcome::done)
      return outcome;
  }
  return Outcome::done;
}

void ToastReader::look_up_new_tables(const std::map<Oid, Wanted>& by_table) {
  // The log does not report a DROP, so only this limit removes the entries of dropped tables.
  constexpr std::size_t tables_kept_max = 1024;
  if (catalog_.size() > tables_kept_max) catalog_.clear();
  std::set<Oid> missing;
  for (const auto& [oid, wanted] : by_table) {
    if (!catalog_.contains(oid)) missing.insert(oid);
  }
  lookups_.load(missing);
  for (const Oid oid : missing) catalog_[oid] = lookups_.table(oid).value_or(CatalogTable());
}

// Tries the cached description of the table first, and reads the catalog again whenever that does not fit.
ToastReader::Outcome ToastReader::fetch_table(const Wanted& wanted, std::size_t bytes_max, bool may_wait) {
  const Oid oid = wanted.first->relation->oid;
  Fetched& fetched = fetched_[oid];
  for (bool fresh = false;; fresh = true) {
    if (fresh) catalog_[oid] = server_.table(oid, Partitions::skip).value_or(CatalogTable());
    std::optional<RowRequest> request = plan(catalog_.at(oid), wanted, fetched);
    if (!fresh && fetched.columns.size() < wanted.columns.size()) continue;
    if (!request) return Outcome::done;

    request->is_fresh = fresh;
    request->may_wait = may_wait;
    bool fits = true;
    const RowRequest::Outcome outcome = server_.read_rows(*request, [&](std::span<const Value> cells) {
      fits = fits && bytes_ <= bytes_max;
      if (fits) keep_row(cells, request->key.columns.size(), fetched);
    });
    if (outcome == RowRequest::Outcome::table_changed) continue;
    if (outcome == RowRequest::Outcome::done) return fits ? Outcome::done : Outcome::too_large;
    fetched_.erase(oid);
    return outcome == RowRequest::Outcome::locked && may_wait ? Outcome::locked : Outcome::done;
  }
}

// Notes in `fetched` which of the wanted columns `table` can give. Returns nothing if it can give none.
std::optional<RowRequest> ToastReader::plan(const CatalogTable& table, const Wanted& wanted,
                                            Fetched& fetched) {
  fetched = {.key_names = wanted.first->key_names};
  const std::vector<pgoutput::Relation::Column>& logged = wanted.first->relation->columns;
  const auto key = std::ranges::find(table.keys, wanted.first->key_names, &CatalogKey::columns);
  if (key == table.keys.end()) return std::nullopt;

  RowRequest request{.table = table, .key = *key, .keys = {wanted.keys.begin(), wanted.keys.end()}};
  for (const std::string& name : key->columns) {
    const CatalogColumn* column =
        same_column(table, *std::ranges::find(logged, name, &pgoutput::Relation::Column::name));
    if (column == nullptr) return std::nullopt;
    request.columns.push_back(*column);
  }
  for (const std::size_t index : wanted.columns) {
    const CatalogColumn* column = same_column(table, logged[index]);
    if (column == nullptr) continue;
    (column->readable ? fetched.columns : fetched.denied).push_back(index);
    if (column->readable) request.columns.push_back(*column);
  }
  if (fetched.columns.empty()) return std::nullopt;
  return request;
}

void ToastReader::keep_row(std::span<const Value> cells, std::size_t key_size, Fetched& fetched) {
  KeyCursor key;
  for (const Value& cell : cells.first(key_size)) key.emplace_back(cell.text());
  auto& values = fetched.rows[key];
  for (const Value& cell : cells.subspan(key_size)) {
    values.push_back(cell.is_null() ? std::nullopt : std::optional<std::string>(cell.text()));
    bytes_ += cell.text().size();
  }
  ++rows_read_;
}

ToastReader::Unread ToastReader::fill(const Gap& gap, Cells& cells, std::vector<std::size_t>& filled) const {
  // The table's key can have changed between the fetch and this row.
  const auto table = fetched_.find(gap.relation->oid);
  if (table == fetched_.end() || table->second.key_names != gap.key_names) return {.has_others = true};
  const Fetched& fetched = table->second;
  const auto row = fetched.rows.find(gap.key);
  for (const std::size_t index : gap.tested) {
    const auto place = std::ranges::find(fetched.columns, index);
    if (place == fetched.columns.end()) return {.has_others = true};
    if (row == fetched.rows.end() || is_unchanged(cells[index])) continue;
    const std::optional<std::string>& value = row->second[place - fetched.columns.begin()];
    if (!is_same(cells[index], value ? Value::of_text(*value) : Value())) return {};
  }
  Unread unread;
  for (const std::size_t index : gap.columns) {
    if (std::ranges::count(fetched.denied, index) > 0) {
      unread.denied.push_back(index);
      continue;
    }
    const auto place = std::ranges::find(fetched.columns, index);
    unread.has_others = unread.has_others || place == fetched.columns.end();
    if (place == fetched.columns.end() || row == fetched.rows.end()) continue;
    const std::optional<std::string>& value = row->second[place - fetched.columns.begin()];
    cells[index] = value ? Value::of_text(*value) : Value();
    filled.push_back(index);
  }
  return unread;
}

}  // namespace tailrace::postgres
