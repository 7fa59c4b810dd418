#include "postgres/client/result.h"

#include <libpq-fe.h>

#include "base/error.h"
#include "base/text.h"

namespace tailrace::postgres {

int ResultRow::index_of(const char* column) const {
  const int index = PQfnumber(result_, column);
  require(index >= 0, "a query has the column that is read");
  return index;
}

bool ResultRow::is_null(const char* column) const {
  return PQgetisnull(result_, row_, index_of(column)) != 0;
}

std::string ResultRow::text(int column) const {
  require(column < PQnfields(result_), "a query has the column that is read");
  return {PQgetvalue(result_, row_, column), static_cast<std::size_t>(PQgetlength(result_, row_, column))};
}

std::int64_t ResultRow::integer(const char* column) const {
  if (is_null(column)) return 0;
  const auto value = parse_integer<std::int64_t>(text(column));
  require(value.has_value(), "a column that is read as an integer holds one");
  return *value;
}

void Result::Clear::operator()(pg_result* result) const {
  PQclear(result);
}

Result::Result(pg_result* result) : result_(result) {
  for (int row = 0; row < PQntuples(result); ++row) rows_.emplace_back(result, row);
}

int Result::table_column(int column) const {
  return PQftablecol(get(), column);
}

}  // namespace tailrace::postgres
