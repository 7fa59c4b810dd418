#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mysql/codec/catalog_column.h"
#include "mysql/codec/values/field_type.h"

namespace tailrace::mysql {

struct MappedColumn {
  FieldType type = FieldType::integer;
  // For a string, the most bytes that it can have. For a blob, JSON, a geometry or a vector, the size of its
  // length. For ENUM and SET, the size of a value. For DECIMAL its digits, and for BIT its bits.
  std::uint32_t length = 0;
  std::uint32_t decimals = 0;  // Of a DECIMAL, or of a second.
  bool nullable = false;

  // The rest needs binlog_row_metadata=FULL.
  std::string name;
  bool is_unsigned = false;
  bool is_point = false;
  std::uint64_t collation = 0;
  std::vector<std::string> labels;  // In the column's character set.
};

// A Table_map event: the shape that a table had when the rows after it were written.
struct TableMap {
  std::uint64_t table_id = 0;
  TableName name;
  std::vector<MappedColumn> columns;
  bool has_names = false;                // Whether it was written under binlog_row_metadata=FULL.
  std::vector<std::string> primary_key;  // Without one, the server names a NOT NULL unique index here.
};

// The log's bitmaps begin with the lowest bit of their first byte.
inline bool bit_is_set(std::string_view bitmap, std::size_t index) {
  return (static_cast<unsigned char>(bitmap[index / 8]) & 1U << index % 8) != 0;
}

// `body` is what lies between the event's common header and its checksum. Both throw Malformed.
// `year_has_sign` is the event's.
TableMap parse_table_map(std::string_view body, Flavor flavor, bool year_has_sign = true);

// Reads only the id and the name, so that a table which is not captured may have columns of any type.
TableMap parse_table_map_name(std::string_view body);

}  // namespace tailrace::mysql
