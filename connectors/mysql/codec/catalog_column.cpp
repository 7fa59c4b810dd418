#include "mysql/codec/catalog_column.h"

#include "base/byte_reader.h"
#include "base/text.h"

namespace tailrace::mysql {

CatalogColumn parse_catalog_column(std::span<const std::optional<std::string>> cells) {
  if (cells.size() != 11) throw Malformed("a row of the catalog has a wrong number of cells");
  const auto text = [&](std::size_t index) { return cells[index].value_or(""); };
  return {.name = text(0),
          .data_type = text(1),
          .column_type = text(2),
          .nullable = text(3) == "YES",
          .default_text = cells[4],
          .extra = text(5),
          .charset = text(6),
          .collation = text(7),
          .precision = parse_integer<int>(text(8)).value_or(0),
          .scale = parse_integer<int>(text(9)).value_or(0),
          .generation_expression = text(10)};
}

std::vector<std::string> session_settings(Flavor flavor) {
  // ALLOW_INVALID_DATES lets a cursor hold any date that a column can. When the server has to sort by a key,
  // it compares only the first max_sort_length bytes, and its sort buffer must hold fifteen of those.
  std::vector<std::string> statements{
      "SET NAMES utf8mb4",
      "SET SESSION character_set_results = binary, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', "
      "sql_select_limit = 18446744073709551615, max_sort_length = 32768, "
      "sort_buffer_size = CAST(GREATEST(@@sort_buffer_size, 4194304) AS UNSIGNED)"};
  if (flavor == Flavor::mysql) {
    // A generated invisible key is in the log whether or not the catalog shows it.
    statements.emplace_back(
        "SET SESSION sql_auto_is_null = OFF /*!80030 , show_gipk_in_create_table_and_information_schema = ON "
        "*/");
  }
  return statements;
}

}  // namespace tailrace::mysql
