#pragma once

#include <string>

#include "postgres/codec/column_codec.h"

namespace tailrace::postgres {

// A column as pg_attribute describes it.
struct CatalogColumn {
  std::string name;
  int number = 0;
  Oid type = 0;
  int modifier = -1;
  std::string base_type_sql;  // The name of its type, or of a domain's base type.
  bool is_domain = false;
  Oid collation = 0;
  bool not_null = false;
  char generated = '\0';  // 's' stored, 'v' virtual
  std::string default_sql;
  bool readable = true;
  // Whether the log's old rows have this column. load_tables() leaves it true, and its callers set it.
  bool in_old_rows = true;
  bool fills_old_rows =
      false;               // The catalog holds a value for the rows that were stored before it was added.
  std::string written_by;  // The transaction that last altered it.
  std::uint32_t altered_by = 0;  // The same, or 0 if that was too long ago to compare with another.
  std::string traits;  // A hash of what can be altered without changing a value, such as its default.
};

}  // namespace tailrace::postgres
