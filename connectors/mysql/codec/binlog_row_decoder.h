#pragma once

#include <memory>
#include <vector>

#include "base/byte_reader.h"
#include "model/arena.h"
#include "model/table.h"
#include "mysql/codec/codec_context.h"
#include "mysql/codec/table_map.h"

namespace tailrace::mysql {

struct RowImage {
  Row row;
  // A past version of a row in a system-versioned table, which a SELECT does not show. Writing or deleting
  // one is no change, and an update that makes one is a delete.
  bool historical = false;
};

// Decodes the row events that follow one table map. Immutable.
class BinlogRowDecoder {
 public:
  // Throws Failure if the map has no column names, or lacks a column of `table.key`. Columns that the server
  // keeps for itself are left out of schema, key and rows.
  BinlogRowDecoder(const TableMap& map, const TableDefinition& table, const CodecContext& context);
  BinlogRowDecoder(BinlogRowDecoder&& other) noexcept;
  BinlogRowDecoder& operator=(BinlogRowDecoder&& other) noexcept;
  ~BinlogRowDecoder();

  const TablePtr& schema() const { return schema_; }

  // Takes one image that has every column of the map: its null bitmap, then its values. The row points into
  // the reader's bytes, `arena` and this object. Throws Malformed.
  RowImage take_row(ByteReader& reader, Arena& arena) const;

  // The same for the after image of a Partial_update_rows event, which begins with its value options.
  // `before_bytes` is what take_row() has just consumed for the before image.
  RowImage take_partial_row(ByteReader& reader, std::string_view before_bytes, Arena& arena) const;

 private:
  struct Field;

  // `partial` has a bit for each JSON column whose value is a list of changes, or is empty.
  RowImage take_image(ByteReader& reader, std::string_view partial, std::string_view before_bytes,
                      Arena& arena) const;
  std::string_view stored_value(std::string_view image, std::size_t index) const;

  std::vector<Field> fields_;
  TablePtr schema_;
  std::atomic<std::uint64_t>* zero_dates_;
};

}  // namespace tailrace::mysql
