#include "mysql/codec/binlog_row_decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "mysql/codec/stored_column.h"
#include "mysql/codec/values/json_patch.h"

namespace tailrace::mysql {

struct BinlogRowDecoder::Field {
  StoredColumn stored;
  bool hidden = false;
  bool is_row_end = false;
};

namespace {

const CatalogColumn* declared_column(const TableDefinition& table, const std::string& name) {
  const auto found = std::ranges::find(table.columns, name, &CatalogColumn::name);
  return found == table.columns.end() ? nullptr : &*found;
}

// Whether MariaDB added the columns row_start and row_end itself, for system versioning. It also adds row_end
// to the primary key, so the table map shows this even without the table's definition.
bool has_hidden_period(const TableMap& map, const TableDefinition& table) {
  const auto is_hidden = [&](const std::string& name) {
    const auto found = std::ranges::find(map.columns, name, &MappedColumn::name);
    return found != map.columns.end() && found->decimals == 6 && !declared_column(table, name) &&
           (found->type == FieldType::timestamp || found->type == FieldType::old_timestamp);
  };
  const bool versioned =
      table.system_versioned || (!map.primary_key.empty() && map.primary_key.back() == "row_end");
  return versioned && is_hidden("row_start") && is_hidden("row_end");
}

// Whether this row_end marks a current row. It is then the largest TIMESTAMP, in 2038 or 2106 depending on
// the server's version, or the largest transaction id.
bool is_open_end(std::string_view bytes) {
  return bytes == "\x7F\xFF\xFF\xFF\x0F\x42\x3F" || bytes == "\xFF\xFF\xFF\xFF\x0F\x42\x3F" ||
         bytes == "\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF";
}

}  // namespace

BinlogRowDecoder::BinlogRowDecoder(const TableMap& map, const TableDefinition& table,
                                   const CodecContext& context)
    : zero_dates_(&context.zero_dates) {
  if (!map.has_names) {
    throw Failure(fmt::format("the log has a change to table {} with no column names: it was written while "
                              "binlog_row_metadata was not FULL",
                              printable(map.name.dotted())),
                  "run SET GLOBAL binlog_row_metadata = FULL, keep that in the server's configuration, then "
                  "run `tailrace resync`");
  }
  const bool is_mariadb = context.flavor == Flavor::mariadb;
  const bool hidden_period = is_mariadb && has_hidden_period(map, table);
  std::vector<Column> columns;
  std::vector<std::string> key = table.key;
  for (const MappedColumn& column : map.columns) {
    const CatalogColumn* const declared = declared_column(table, column.name);
    Field field{StoredColumn(map.name, column, declared, context)};
    // MariaDB enforces a UNIQUE index that is too long for its engine through a column of hashes.
    const bool is_hash = is_mariadb && declared == nullptr && column.type == FieldType::big &&
                         column.name.starts_with("DB_ROW_HASH_");
    field.hidden = is_hash || (hidden_period && (column.name == "row_start" || column.name == "row_end"));
    field.is_row_end =
        declared ? declared->generation_expression == "ROW END" : field.hidden && column.name == "row_end";
    const ColumnCodec& codec = field.stored.codec();
    if (field.hidden) {
      std::erase(key, column.name);
    } else {
      columns.push_back({column.name, codec.type(), codec.nullable, codec.default_value});
      columns.back().readable = std::ranges::count(table.unreadable, column.name) == 0;
    }
    fields_.push_back(std::move(field));
  }
  schema_ = make_schema({.name = map.name,
                         .columns = std::move(columns),
                         .dropped = table.is_gone,
                         .definition = table.stored,
                         .key_is_secondary = table.key_is_secondary},
                        key);
}

BinlogRowDecoder::BinlogRowDecoder(BinlogRowDecoder&& other) noexcept = default;
BinlogRowDecoder& BinlogRowDecoder::operator=(BinlogRowDecoder&& other) noexcept = default;
BinlogRowDecoder::~BinlogRowDecoder() = default;

RowImage BinlogRowDecoder::take_row(ByteReader& reader, Arena& arena) const {
  return take_image(reader, {}, {}, arena);
}

RowImage BinlogRowDecoder::take_partial_row(ByteReader& reader, std::string_view before_bytes,
                                            Arena& arena) const {
  constexpr std::uint64_t partial_json = 1;
  const std::uint64_t options = reader.take_packed_integer();
  if (options > partial_json) throw Malformed("a row has unknown value options");
  const auto is_json = [](const Field& field) { return field.stored.codec().family == Family::json; };
  const std::size_t bits = options == partial_json ? std::ranges::count_if(fields_, is_json) : 0;
  return take_image(reader, reader.take((bits + 7) / 8), before_bytes, arena);
}

RowImage BinlogRowDecoder::take_image(ByteReader& reader, std::string_view partial,
                                      std::string_view before_bytes, Arena& arena) const {
  const std::string_view nulls = reader.take((fields_.size() + 7) / 8);
  const std::span<Value> values = arena.values(schema_->columns.size());
  RowImage image{values};
  std::size_t column = 0;
  std::size_t json_column = 0;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    const bool is_patch =
        !partial.empty() && field.stored.codec().family == Family::json && bit_is_set(partial, json_column++);
    if (!bit_is_set(nulls, i)) {
      const std::string_view bytes = field.stored.take(reader);
      if (field.is_row_end) image.historical = !is_open_end(bytes);
      if (field.hidden) continue;
      values[column] = is_patch ? patched_json_text(stored_value(before_bytes, i), bytes, arena)
                                : field.stored.decode(bytes, arena, *zero_dates_);
    }
    if (!field.hidden) ++column;
  }
  return image;
}

std::string_view BinlogRowDecoder::stored_value(std::string_view image, std::size_t index) const {
  ByteReader reader(image);
  const std::string_view nulls = reader.take((fields_.size() + 7) / 8);
  if (bit_is_set(nulls, index)) throw Malformed("a partial JSON update has no old document");
  for (std::size_t i = 0; i < index; ++i)
    if (!bit_is_set(nulls, i)) fields_[i].stored.take(reader);
  return fields_[index].stored.take(reader);
}

}  // namespace tailrace::mysql
