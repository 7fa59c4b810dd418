#include "postgres/backfill/typed_row.h"

#include <fmt/core.h>

#include "postgres/client/errors.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

// The type's own output for this input, or nothing if the column cannot hold it.
std::optional<std::string> stored_text(Connection& connection, const CatalogColumn& column,
                                       const std::string& text) {
  const std::string& type = column.base_type_sql;
  const std::string value = sql::text(text) + "::" + type;
  // A cast to a type with a size cuts or rounds silently, which would make it another row's key. An
  // extension's type, whose name has a schema, may have no = on the search path.
  const bool has_size = type.find('(') != std::string::npos && type.find('.') == std::string::npos;
  try {
    const Result result = connection.query(
        has_size ? fmt::format("SELECT {0} WHERE {0} = {1}", value, sql::text(text)) : "SELECT " + value);
    return result.empty() ? std::nullopt : std::optional(result.first().text(0));
  } catch (const ServerError& error) {
    // The classes are data exceptions, and syntax errors, which some types report for their input.
    if (!error.code().starts_with("22") && error.code() != "42601") throw;
    return std::nullopt;
  }
}

}  // namespace

std::optional<TypedRow> typed_row(Connection& connection, const CapturedTable& table,
                                  const std::map<std::string, std::string>& texts, Arena& arena) {
  Cells cells(table.columns.size());
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const auto typed = texts.find(table.columns[index].name);
    if (typed == texts.end()) continue;
    const std::optional<std::string> stored = stored_text(connection, table.columns[index], typed->second);
    if (!stored) return std::nullopt;
    cells[index] = Value::of_text(arena.copy(*stored));
  }
  TypedRow row{.values = table.decoder.decode(cells, arena)};
  for (const std::size_t index : table.decoder.schema()->key) {
    if (cells[index].is_null()) return TypedRow{.values = row.values};
    row.key.emplace_back(cells[index].text());
  }
  return row;
}

}  // namespace tailrace::postgres
