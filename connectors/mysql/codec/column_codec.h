#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/arena.h"
#include "model/table.h"
#include "mysql/codec/charset.h"
#include "mysql/codec/temporal.h"

namespace tailrace::mysql {

// Types whose values are decoded alike.
enum class Family : std::uint8_t {
  integer,
  float32,
  float64,
  decimal,
  bit,
  year,
  date,
  time,
  datetime,
  timestamp,
  text,
  padded_text,
  bytes,
  padded_bytes,
  enumeration,
  set,
  json,
  geometry,
  point,
  vector,
  uuid,
  inet4,
  inet6,
};

// What a table map and the catalog both say of a column. Its schema and its values come from this alone, so
// they cannot depend on which of the two it was.
struct ColumnCodec {
  Family family = Family::text;
  unsigned length = 0;    // Bytes of an integer or a BINARY, digits of a DECIMAL, bits of a BIT.
  unsigned decimals = 0;  // Of a DECIMAL, or of a second.
  bool is_unsigned = false;
  int characters = 0;                      // Of a CHAR or VARCHAR, by today's catalog.
  std::shared_ptr<const Charset> charset;  // Of text, JSON and labels.
  std::vector<std::string> labels;         // As the catalog shows them.
  bool nullable = true;
  Constant default_value;

  Type type() const;

  // These make the last step from either source. Results may point into arguments, `arena` and this object.
  Value of_string(std::string_view bytes, Arena& arena) const;  // Text, bytes, geometries and vectors.
  Value of_bits(std::uint64_t bits, Arena& arena) const;
  Value of_datetime(const DateTime& moment, Arena& arena, std::atomic<std::uint64_t>& zero_dates) const;

  // From a cell of a snapshot. Throws Malformed.
  Value of_cell(std::string_view text, Arena& arena, std::atomic<std::uint64_t>& zero_dates) const;
};

// Takes bytes for UTF-8, as labels in the character set `binary` and JSON are.
const std::shared_ptr<const Charset>& utf8_charset();

// Completes a schema that has its name and columns. Throws Failure if they lack one of `key`.
TablePtr make_schema(TableSchema schema, const std::vector<std::string>& key);

}  // namespace tailrace::mysql
