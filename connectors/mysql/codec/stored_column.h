#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "mysql/codec/codec_context.h"
#include "mysql/codec/column_codec.h"
#include "mysql/codec/table_map.h"

namespace tailrace::mysql {

// Reads the values of one column of a table map from row images. Throws Malformed.
class StoredColumn {
 public:
  // `declared` is the column's definition, or null if that is not known.
  StoredColumn(const TableName& table, const MappedColumn& column, const CatalogColumn* declared,
               const CodecContext& context);

  const ColumnCodec& codec() const { return codec_; }

  // Takes the bytes of one value, and returns them without their length.
  std::string_view take(ByteReader& reader) const {
    return reader.take(length_bytes_ == 0 ? fixed_bytes_ : reader.take_little_endian(length_bytes_));
  }

  // `bytes` come from take().
  Value decode(std::string_view bytes, Arena& arena, std::atomic<std::uint64_t>& zero_dates) const;

 private:
  void describe_time(const TableName& table, const MappedColumn& column, const CatalogColumn* declared);
  void describe_string(const MappedColumn& column, const CatalogColumn* declared,
                       const CodecContext& context);
  void describe_labels(const MappedColumn& column, Charsets& charsets);
  void describe_fixed(Family family, std::size_t bytes);
  Value real(double value) const;
  Value label(std::uint64_t number) const;
  Value label_set(std::uint64_t bits, Arena& arena) const;

  ColumnCodec codec_;
  FieldType type_;
  Flavor flavor_;
  std::size_t length_bytes_ = 0;
  std::size_t fixed_bytes_ = 0;
  std::vector<std::optional<std::string>> labels_;  // In UTF-8, where they have such a form.
};

}  // namespace tailrace::mysql
