#include "inspect/row_lookup.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "connector/table_lock.h"

namespace tailrace::inspect {
namespace {

// An exact name comes before one in another case.
std::optional<std::string> column_among(const std::vector<std::string>& columns, const std::string& name) {
  if (std::ranges::count(columns, name) > 0) return name;
  const auto found =
      std::ranges::find_if(columns, [&](const std::string& column) { return names_column(name, column); });
  return found == columns.end() ? std::nullopt : std::optional(*found);
}

std::string key_bytes_of(const Change& read, Transform& shaping, format::TableInspector& inspector) {
  const Change& shown = *shaping.apply(read);
  std::vector<Value> cells;
  return std::string(inspector.key_of(removal_by_key(shown, shown.after, cells)));
}

}  // namespace

RowLookup::RowLookup(TableReader& reader, Router& router, TableName table,
                     const std::vector<std::string>& terms, std::stop_token stop)
    : reader_(reader), router_(router), table_(std::move(table)), stop_(std::move(stop)) {
  for (const std::string& term : terms) {
    const std::size_t sign = term.find('=');
    // The term is not repeated, since it may be the value of a hidden column.
    if (sign == std::string::npos || sign == 0)
      throw UsageError(fmt::format("part {} of the key is not COLUMN=VALUE", terms_.size() + 1),
                       "write each column of the key with its value, such as id=42");
    terms_.emplace_back(term.substr(0, sign), term.substr(sign + 1));
  }
}

std::map<std::string, std::string> RowLookup::texts_by_column(const TableSchema& shape) const {
  const TableRule rule = router_.topics().rule_for(table_);
  std::vector<std::string> all;
  all.reserve(shape.columns.size());
  for (const Column& column : shape.columns) all.push_back(column.name);
  std::vector<std::string> key = rule.key.value_or(shape.key_names());
  if (key.empty()) {
    throw UsageError(
        table_.dotted() + " has no key, so its records cannot be matched with a row",
        "give it a primary key, or read its events with `tailrace tail FILE TABLE --from-start`");
  }
  std::vector<std::string> wanted;
  for (std::string& column : key) {
    column = column_among(all, column).value_or(column);
    wanted.push_back(column + "=VALUE");
  }
  const auto refuse = [&](const std::string& fault) {
    throw UsageError(fault, fmt::format("name the row as {}", join(wanted, " ")));
  };

  std::map<std::string, std::string> texts;
  for (const auto& [name, text] : terms_) {
    std::optional<std::string> column = column_among(key, name);
    for (const FieldRules::Rename& rename : rule.fields.renames) {
      if (!column && rename.field == name) column = column_among(key, rename.column);
    }
    if (!column) refuse(fmt::format("{} is not a column of the key of {}", name, table_.dotted()));
    if (!texts.emplace(*column, text).second) refuse(fmt::format("{} is given twice", *column));
  }
  for (const std::string& column : key) {
    if (!texts.contains(column)) refuse(fmt::format("the key of {} also has {}", table_.dotted(), column));
  }
  return texts;
}

TableRow RowLookup::read() {
  const std::optional<TableDescription> found = open_when_unlocked(reader_, table_, stop_);
  if (!found) {
    throw Failure(table_.dotted() + " is no longer in the database, so the types of its key are not known",
                  "read its events with `tailrace tail FILE TABLE --from-start`");
  }
  const TablePtr& shape = found->schema;
  const std::map<std::string, std::string> texts = texts_by_column(*shape);
  router_.transformer().check_readable(*shape);
  const std::unique_ptr<Transform> shaping = router_.transformer().shaping_for(shape);
  const std::unique_ptr<Transform> transform = router_.transformer().transform_for(shape);
  router_.check_key(shape);
  const std::unique_ptr<format::TableInspector> inspector = router_.inspector_for(shape);

  const std::optional<TypedRow> typed = reader_.row_with(texts);
  if (!typed) {
    std::vector<std::string> columns;
    columns.reserve(texts.size());
    for (const auto& [column, text] : texts) columns.push_back(column);
    throw UsageError(
        fmt::format("the value of {} does not fit that column of {}", join(columns, " or "), table_.dotted()),
        "write it as in SQL, without quotes: 42, 2024-02-29 12:00:00, or \\x00ff for bytes");
  }
  TableRow row{.shape = shape};
  row.key = key_bytes_of({.table = shape, .after = typed->values}, *shaping, *inspector);
  if (!typed->key.empty()) {
    row.kind = TableRow::Kind::absent;
    reader_.select({.keys = {typed->key}, .rows_max = 1});
    while (const Change* read = reader_.next()) {
      // The row may spell its key in another way, as under a collation that ignores case. But a rule's key
      // can have more columns than the table's, and a row that differs in those is another row.
      std::string key = key_bytes_of(*read, *shaping, *inspector);
      if (key != row.key && texts.size() > typed->key.size()) continue;
      row.key = std::move(key);
      const Change* sent = transform->apply(*read);
      row.kind = sent == nullptr ? TableRow::Kind::filtered : TableRow::Kind::present;
      if (sent == nullptr) continue;
      row.digests.resize(inspector->column_count());
      inspector->digest_row(*sent, row.digests);
      row.json = inspector->row_text(*sent);
    }
  }
  reader_.close();
  return row;
}

}  // namespace tailrace::inspect
