#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"

namespace tailrace::mysql {

enum class Flavor : std::uint8_t { mysql, mariadb };

// One row of a query's result, as the server sent it.
using TextRow = std::vector<std::optional<std::string>>;

// What information_schema.COLUMNS says of a column.
struct CatalogColumn {
  std::string name;
  std::string data_type;    // "int"
  std::string column_type;  // "int(6) unsigned zerofill"
  bool nullable = true;
  std::optional<std::string> default_text;
  std::string extra;
  std::string charset;  // Empty unless it holds text, as is the collation.
  std::string collation;
  int precision = 0;  // Digits of a number, bits of a BIT, or decimals of a second.
  int scale = 0;
  std::string generation_expression;

  bool operator==(const CatalogColumn&) const = default;
};

// The SELECT list over information_schema.COLUMNS whose cells parse_catalog_column() takes.
inline constexpr std::string_view catalog_column_fields =
    "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, COLUMN_DEFAULT, EXTRA, CHARACTER_SET_NAME, "
    "COLLATION_NAME, COALESCE(DATETIME_PRECISION, NUMERIC_PRECISION), NUMERIC_SCALE, GENERATION_EXPRESSION";

// Throws Malformed if `cells` are not those of catalog_column_fields.
CatalogColumn parse_catalog_column(std::span<const std::optional<std::string>> cells);

// What a decoder needs to know of a table, apart from a table map.
struct TableDefinition {
  TableName name;
  std::vector<CatalogColumn> columns;   // By ORDINAL_POSITION. With a table map, some may be missing.
  std::vector<std::string> key;         // The columns of the records' key, in order.
  bool system_versioned = false;        // MariaDB: TABLE_TYPE is SYSTEM VERSIONED.
  bool lacks_columns = false;           // The table may have more, which the account may not read.
  std::vector<std::string> unreadable;  // Those of them that a table map has shown.
  bool is_gone = false;                 // The catalog no longer has the table.
  std::string stored;                   // Its TableSchema::definition.
  bool key_is_secondary = false;
};

// Statements to run on every connection that reads the catalog, a character set or a snapshot's rows. After
// them, statements are UTF-8, and results come in each column's own character set.
std::vector<std::string> session_settings(Flavor flavor);

}  // namespace tailrace::mysql
