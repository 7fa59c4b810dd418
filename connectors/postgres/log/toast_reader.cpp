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
  while (!by_table.empty()) {
    const std::vector<RowRequest> requests = requests_for(by_table, may_wait);
    if (requests.empty()) break;
    bool fits = true;
    const std::vector<RowRequest::Outcome> outcomes =
        server_.read_rows(requests, [&](const RowRequest& request, std::span<const Value> cells) {
          fits = fits && bytes_ <= bytes_max;
          if (fits) keep_row(cells, request.key.columns.size(), fetched_.at(request.table.oid));
        });
    if (!fits) return Outcome::too_large;
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      const Oid oid = requests[i].table.oid;
      if (outcomes[i] == RowRequest::Outcome::table_changed) {
        refresh(by_table.at(oid));
        continue;
      }
      if (outcomes[i] != RowRequest::Outcome::done) fetched_.erase(oid);
      if (outcomes[i] == RowRequest::Outcome::locked && may_wait) return Outcome::locked;
      by_table.erase(oid);
    }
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

void ToastReader::refresh(Wanted& wanted) {
  const Oid oid = wanted.first->relation->oid;
  catalog_[oid] = server_.table(oid, Partitions::skip).value_or(CatalogTable());
  wanted.is_fresh = true;
}

// Tries the cached description of each table first, and reads the catalog again if that does not fit.
std::vector<RowRequest> ToastReader::requests_for(std::map<Oid, Wanted>& by_table, bool may_wait) {
  // After each table that is locked, those behind it are sent again, and the server logs them all.
  constexpr std::size_t tables_max = 50;
  std::vector<RowRequest> requests;
  for (auto& [oid, wanted] : by_table) {
    if (requests.size() == tables_max) break;
    for (Fetched& fetched = fetched_[oid];; refresh(wanted)) {
      std::optional<RowRequest> request = plan(catalog_.at(oid), wanted, fetched);
      if (!wanted.is_fresh && fetched.columns.size() < wanted.columns.size()) continue;
      if (!request) break;
      request->is_fresh = wanted.is_fresh;
      request->may_wait = may_wait;
      requests.push_back(std::move(*request));
      break;
    }
  }
  return requests;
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
