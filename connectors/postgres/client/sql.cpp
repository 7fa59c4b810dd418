#include "postgres/client/sql.h"

#include <fmt/format.h>

namespace tailrace::postgres::sql {
namespace {

std::string enclose(std::string_view value, char quote) {
  std::string result(1, quote);
  for (const char c : value) result.append(c == quote ? 2 : 1, c);
  return result + quote;
}

}  // namespace

std::string name(std::string_view identifier) {
  return enclose(identifier, '"');
}

std::string name(const TableName& table) {
  return name(table.schema) + '.' + name(table.table);
}

std::string names(std::span<const std::string> identifiers) {
  std::string result;
  for (const std::string& identifier : identifiers) result += (result.empty() ? "" : ", ") + name(identifier);
  return result;
}

std::string text(std::string_view value) {
  return enclose(value, '\'');
}

std::string oid_array(std::span<const std::uint32_t> oids) {
  return fmt::format("'{{{}}}'::oid[]", fmt::join(oids, ","));
}

}  // namespace tailrace::postgres::sql
