#include "mysql/snapshot/row_sql.h"

#include <fmt/core.h>
#include <algorithm>

#include "base/byte_reader.h"
#include "base/text.h"
#include "mysql/client/errors.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {

KeyedTable::KeyedTable(CatalogTable catalog, const ColumnNames& known_key, const CodecContext& context)
    : catalog_(std::move(catalog)), decoder_(catalog_.definition(known_key), context) {
  const CatalogKey* chosen = catalog_.key(known_key);
  if (!chosen) return;
  // The index of a system-versioned table ends in a column that the records' key does not have.
  key_ = {.index = chosen->index, .columns = decoder_.schema()->key_names(), .ordered = chosen->ordered};
  for (const std::string& name : key_.columns) {
    const auto part = std::ranges::find(chosen->columns, name) - chosen->columns.begin();
    key_.descending.push_back(chosen->descending.at(part));
  }
}

std::string KeyedTable::key_order() const {
  std::string order = decoder_.key_order();
  for (const bool descending : key_.descending) order += descending ? '-' : '+';
  return order;
}

// The key is compared column by column, since the optimiser does not use an index range for a row comparison.
std::string KeyedTable::bound(const KeyCursor& cursor, bool is_upper) const {
  if (cursor.size() != key_.columns.size()) throw Malformed("it has another number of columns than the key");
  std::vector<std::string> cases;
  std::string equal_so_far;
  for (std::size_t part = 0; part < cursor.size(); ++part) {
    const std::string column = decoder_.key_expression(part);
    const std::string literal = decoder_.key_literal(part, cursor[part]);
    const bool includes = is_upper && part + 1 == cursor.size();
    cases.push_back(fmt::format("{}{} {}{} {}", equal_so_far, column,
                                is_upper == key_.descending[part] ? '>' : '<', includes ? "=" : "", literal));
    equal_so_far += fmt::format("{} = {} AND ", column, literal);
  }
  return '(' + join(cases, " OR ") + ')';
}

std::string KeyedTable::range_condition(const KeyRange& range) const {
  std::vector<std::string> bounds;
  try {
    if (!range.after.empty()) bounds.push_back(bound(range.after, false));
    if (!range.through.empty()) bounds.push_back(bound(range.through, true));
  } catch (const Malformed& error) {
    throw Failure(fmt::format("a stored cursor of {} is damaged: {}", catalog_.name.dotted(), error.what()),
                  resync_fix);
  }
  return join(bounds, " AND ");
}

std::string KeyedTable::key_list_condition(const std::vector<KeyCursor>& keys) const {
  std::vector<std::string> cases;
  for (const KeyCursor& cursor : keys) {
    std::vector<std::string> parts;
    for (std::size_t part = 0; part < cursor.size() && part < key_.columns.size(); ++part) {
      parts.push_back(decoder_.key_expression(part) + " = " + decoder_.key_literal(part, cursor[part]));
    }
    cases.push_back(join(parts, " AND "));
  }
  return cases.empty() ? "" : '(' + join(cases, " OR ") + ')';
}

std::string KeyedTable::ordered_rows(const std::string& condition) const {
  std::string sql = "FROM " + sql_name(catalog_.name);
  if (!key_.columns.empty() && key_.ordered) sql += fmt::format(" FORCE INDEX ({})", sql_name(key_.index));
  if (!condition.empty()) sql += " WHERE " + condition;
  for (std::size_t part = 0; part < key_.columns.size(); ++part) {
    sql += fmt::format("{} {}{}", part == 0 ? " ORDER BY" : ",", decoder_.key_expression(part),
                       key_.descending[part] ? " DESC" : "");
  }
  return sql;
}

std::string KeyedTable::select_rows(const KeyRange& range) const {
  return fmt::format("SELECT {} {}", decoder_.select_list(), ordered_rows(range_condition(range)));
}

}  // namespace tailrace::mysql
