#include "mysql/snapshot/row_sql.h"

#include <fmt/core.h>
#include <algorithm>

#include "base/byte_reader.h"
#include "base/text.h"
#include "mysql/client/errors.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {
namespace {

bool may_be_long(const CatalogColumn& column, const Type& type) {
  return column.data_type.ends_with("text") || column.data_type.ends_with("blob") ||
         column.data_type == "varbinary" || type.length > 1024;
}

}  // namespace

KeyedTable::KeyedTable(CatalogTable catalog, const ColumnNames& known_key, const CodecContext& context)
    : catalog_(std::move(catalog)), decoder_(catalog_.definition(known_key), context) {
  const CatalogKey* chosen = catalog_.key(known_key);
  if (!chosen) return;
  // The index of a system-versioned table ends in a column that the records' key does not have.
  key_ = {.index = chosen->index, .columns = decoder_.schema()->key_names(), .ordered = chosen->ordered};
  // The server sorts by the first 32 KiB of a value, but compares all of it. A unique prefix of one column
  // decides the order within those bytes. In any other key that needs a sort, a long part goes by its digest.
  const bool may_tie = !chosen->ordered && (chosen->is_hash || chosen->columns.size() > 1);
  for (const std::size_t index : decoder_.schema()->key)
    sorts_by_digest_.push_back(may_tie &&
                               may_be_long(catalog_.columns[index], decoder_.schema()->columns[index].type));
  for (const std::string& name : key_.columns) {
    const auto part = std::ranges::find(chosen->columns, name) - chosen->columns.begin();
    key_.descending.push_back(chosen->descending.at(part));
  }
}

std::string KeyedTable::key_order() const {
  std::string order = decoder_.key_order();
  for (const bool descending : key_.descending) order += descending ? '-' : '+';
  if (std::ranges::count(sorts_by_digest_, true) > 0) order += " by digest";
  return order;
}

std::string KeyedTable::in_sort_order(std::size_t part, const std::string& expression) const {
  return sorts_by_digest_[part] ? fmt::format("UNHEX(SHA2({}, 256))", expression) : expression;
}

// The key is compared column by column, since the optimiser does not use an index range for a row comparison.
std::string KeyedTable::bound(const KeyCursor& cursor, bool is_upper) const {
  if (cursor.size() != key_.columns.size()) throw Malformed("it has another number of columns than the key");
  std::vector<std::string> cases;
  std::string equal_so_far;
  for (std::size_t part = 0; part < cursor.size(); ++part) {
    const std::string column = in_sort_order(part, decoder_.key_expression(part));
    const std::string literal = in_sort_order(part, decoder_.key_literal(part, cursor[part]));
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
    sql +=
        fmt::format("{} {}{}", part == 0 ? " ORDER BY" : ",",
                    in_sort_order(part, decoder_.key_expression(part)), key_.descending[part] ? " DESC" : "");
  }
  return sql;
}

std::string KeyedTable::select_rows(const KeyRange& range) const {
  return fmt::format("SELECT {} {}", decoder_.select_list(), ordered_rows(range_condition(range)));
}

}  // namespace tailrace::mysql
