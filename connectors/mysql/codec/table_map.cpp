#include "mysql/codec/table_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "base/byte_reader.h"
#include "base/text.h"

namespace tailrace::mysql {
namespace {

constexpr std::size_t mapped_columns_max = 8192;
constexpr std::size_t column_labels_max = 65'535;

// The kinds of optional metadata. Each lists only the columns that it applies to.
enum class Metadata : std::uint8_t {
  signedness = 1,
  default_charset = 2,
  column_charsets = 3,
  names = 4,
  set_labels = 5,
  enum_labels = 6,
  geometry_types = 7,
  primary_key = 8,
  prefixed_primary_key = 9,
  label_default_charset = 10,
  label_column_charsets = 11,
};

using ColumnList = std::vector<MappedColumn*>;

std::string_view take_counted(ByteReader& reader) {
  return reader.take(reader.take_packed_integer());
}

std::string checked_name(std::string_view name) {
  if (!is_utf8(name)) throw Malformed("a name is not UTF-8");
  return std::string(name);
}

TableMap take_map_name(ByteReader& reader) {
  TableMap map;
  map.table_id = reader.take_little_endian(6);
  reader.take(2);  // Flags.
  for (std::string* part : {&map.name.schema, &map.name.table}) {
    *part = checked_name(reader.take(reader.take_byte()));
    reader.take(1);
  }
  return map;
}

std::uint32_t within(std::uint32_t value, std::uint32_t least, std::uint32_t most) {
  if (value < least || value > most) throw Malformed("a column has a size that its type cannot have");
  return value;
}

// CHAR, ENUM and SET share one type code. The real code is in the first byte of their layout, which also
// holds the two high bits of the length, inverted.
void take_string_layout(ByteReader& reader, MappedColumn& column) {
  const unsigned first = reader.take_byte();
  column.type = static_cast<FieldType>(first | 0x30U);
  column.length = reader.take_byte() | (~first & 0x30U) << 4U;
  if (column.type == FieldType::enumeration || column.type == FieldType::set)
    within(column.length, 1, 8);
  else if (column.type != FieldType::fixed_string)
    throw Malformed("a string column has an unknown type");
}

void take_layout(ByteReader& reader, MappedColumn& column) {
  using enum FieldType;
  switch (column.type) {
    case tiny:
    case small:
    case medium:
    case integer:
    case big:
    case year:
    case date:
    case old_time:
    case old_datetime:
    case old_timestamp:
      return;
    case float32:
    case float64:
      reader.take(1);
      return;
    case time:
    case datetime:
    case timestamp:
      column.decimals = within(reader.take_byte(), 0, 6);
      return;
    case decimal:
      column.length = within(reader.take_byte(), 1, 65);
      column.decimals = within(reader.take_byte(), 0, column.length);
      return;
    case bit:
      column.length = reader.take_byte();
      column.length = within(column.length + 8U * reader.take_byte(), 1, 64);
      return;
    case varchar:
    case compressed_varchar:
      column.length = reader.take_little_endian<std::uint16_t>();
      return;
    case blob:
    case compressed_blob:
    case json:
    case geometry:
    case vector:
      column.length = within(reader.take_byte(), 1, 4);
      return;
    case fixed_string:
      take_string_layout(reader, column);
      return;
    default:
      throw Malformed(fmt::format("a column has the unknown type {}", static_cast<int>(column.type)));
  }
}

ColumnList columns_of(TableMap& map, std::initializer_list<FieldType> types) {
  ColumnList columns;
  for (MappedColumn& column : map.columns)
    if (std::ranges::find(types, column.type) != types.end()) columns.push_back(&column);
  return columns;
}

ColumnList string_columns(TableMap& map, Flavor flavor) {
  using enum FieldType;
  if (flavor == Flavor::mysql) return columns_of(map, {fixed_string, varchar, blob, vector});
  return columns_of(map, {fixed_string, varchar, blob, compressed_varchar, compressed_blob, geometry});
}

void take_signedness(ByteReader& reader, TableMap& map, bool year_has_sign) {
  using enum FieldType;
  ColumnList columns = columns_of(map, {tiny, small, medium, integer, big, decimal, float32, float64, year});
  if (!year_has_sign) std::erase_if(columns, [](const MappedColumn* column) { return column->type == year; });
  const std::string_view bits = reader.take((columns.size() + 7) / 8);
  for (std::size_t i = 0; i < columns.size(); ++i)
    columns[i]->is_unsigned = (static_cast<unsigned char>(bits[i / 8]) & 0x80U >> i % 8) != 0;
}

std::size_t take_index(ByteReader& reader, std::size_t count) {
  const std::uint64_t index = reader.take_packed_integer();
  if (index >= count) throw Malformed("its metadata names a column that is not there");
  return index;
}

void take_collations(ByteReader& reader, const ColumnList& columns, bool with_default) {
  const std::uint64_t usual = with_default ? reader.take_packed_integer() : 0;
  for (MappedColumn* column : columns)
    column->collation = with_default ? usual : reader.take_packed_integer();
  while (with_default && !reader.at_end()) {
    MappedColumn* const column = columns[take_index(reader, columns.size())];
    column->collation = reader.take_packed_integer();
  }
}

void take_labels(ByteReader& reader, const ColumnList& columns) {
  for (MappedColumn* column : columns) {
    const std::uint64_t count = reader.take_packed_integer();
    if (count > column_labels_max) throw Malformed("a column has too many labels");
    while (column->labels.size() < count) column->labels.emplace_back(take_counted(reader));
  }
}

void take_metadata(Metadata kind, ByteReader reader, TableMap& map, Flavor flavor, bool year_has_sign,
                   std::vector<std::size_t>& key) {
  switch (kind) {
    case Metadata::signedness:
      take_signedness(reader, map, year_has_sign);
      break;
    case Metadata::default_charset:
    case Metadata::column_charsets:
      take_collations(reader, string_columns(map, flavor), kind == Metadata::default_charset);
      break;
    case Metadata::label_default_charset:
    case Metadata::label_column_charsets:
      take_collations(reader, columns_of(map, {FieldType::enumeration, FieldType::set}),
                      kind == Metadata::label_default_charset);
      break;
    case Metadata::names:
      for (MappedColumn& column : map.columns) column.name = checked_name(take_counted(reader));
      map.has_names = true;
      break;
    case Metadata::set_labels:
      take_labels(reader, columns_of(map, {FieldType::set}));
      break;
    case Metadata::enum_labels:
      take_labels(reader, columns_of(map, {FieldType::enumeration}));
      break;
    case Metadata::geometry_types:
      for (MappedColumn* column : columns_of(map, {FieldType::geometry}))
        column->is_point = reader.take_packed_integer() == 1;
      break;
    case Metadata::primary_key:
    case Metadata::prefixed_primary_key:
      while (!reader.at_end()) {
        if (key.size() == map.columns.size()) throw Malformed("its key has more columns than the table");
        key.push_back(take_index(reader, map.columns.size()));
        if (kind == Metadata::prefixed_primary_key) reader.take_packed_integer();
      }
      break;
    default:
      return;
  }
  if (!reader.at_end()) throw Malformed("its metadata does not match its columns");
}

}  // namespace

TableMap parse_table_map_name(std::string_view body) {
  ByteReader reader(body);
  return take_map_name(reader);
}

TableMap parse_table_map(std::string_view body, Flavor flavor, bool year_has_sign) {
  ByteReader reader(body);
  TableMap map = take_map_name(reader);
  const std::string_view types = take_counted(reader);
  if (types.empty() || types.size() > mapped_columns_max) throw Malformed("it has a wrong number of columns");
  ByteReader layouts(take_counted(reader));
  const std::string_view nullable = reader.take((types.size() + 7) / 8);
  for (std::size_t i = 0; i < types.size(); ++i) {
    MappedColumn& column = map.columns.emplace_back();
    column.type = static_cast<FieldType>(types[i]);
    column.nullable = bit_is_set(nullable, i);
    take_layout(layouts, column);
  }
  if (!layouts.at_end()) throw Malformed("its column sizes do not match its columns");

  std::vector<std::size_t> key;
  for (std::bitset<256> seen; !reader.at_end();) {
    const std::uint8_t kind = reader.take_byte();
    if (seen[kind]) throw Malformed("it has one kind of metadata twice");
    seen.set(kind);
    take_metadata(static_cast<Metadata>(kind), ByteReader(take_counted(reader)), map, flavor, year_has_sign,
                  key);
  }
  for (const std::size_t index : key) map.primary_key.push_back(map.columns[index].name);
  return map;
}

}  // namespace tailrace::mysql
