#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mysql/codec/catalog_column.h"

namespace tailrace::mysql {

// The log's codes for how a column is stored.
enum class FieldType : std::uint8_t {
  tiny = 1,
  small = 2,
  integer = 3,
  float32 = 4,
  float64 = 5,
  old_timestamp = 7,
  big = 8,
  medium = 9,
  date = 10,
  old_time = 11,
  old_datetime = 12,
  year = 13,
  varchar = 15,
  bit = 16,
  timestamp = 17,
  datetime = 18,
  time = 19,
  compressed_blob = 140,
  compressed_varchar = 141,
  vector = 242,
  json = 245,
  decimal = 246,
  enumeration = 247,
  set = 248,
  blob = 252,
  fixed_string = 254,
  geometry = 255,
};

struct MappedColumn {
  FieldType type = FieldType::integer;
  // Strings: the most bytes. Blobs and their like: the bytes of the length. ENUM and SET: the bytes of a
  // value. DECIMAL: digits. BIT: bits.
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
  std::vector<std::string> primary_key;  // Or the NOT NULL unique index that the server takes for it.
};

// The log's bitmaps begin with the lowest bit of their first byte.
inline bool bit_is_set(std::string_view bitmap, std::size_t index) {
  return (static_cast<unsigned char>(bitmap[index / 8]) & 1U << index % 8) != 0;
}

// `body` is what lies between the event's common header and its checksum. Both throw Malformed.
TableMap parse_table_map(std::string_view body, Flavor flavor);

// Only the id and the name, so that a table which is not captured can have any columns.
TableMap parse_table_map_name(std::string_view body);

}  // namespace tailrace::mysql
