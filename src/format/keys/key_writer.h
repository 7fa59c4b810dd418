#pragma once

#include <memory>
#include <vector>

#include "format/layouts/context.h"
#include "format/layouts/destination.h"

namespace tailrace::format {

// Writes the keys of one topic's records. One thread at a time may call.
class KeyWriter {
 public:
  // `schema` is a structure, to which the destination may add. Its fields that are not fixed are the columns.
  KeyWriter(const Context& context, Schema schema, const Destination& to);

  // `indexes` picks the columns from `cells`.
  Slice write(Batch& batch, Row cells, std::span<const std::size_t> indexes);

  // Appends the key that has the values of `old`, which anyone may have written. False if none has.
  bool write_again(Buffer& out, std::string_view old);

  void consult_registry() { serializer_->consult_registry(); }

  const Schema& schema() const { return schema_; }

 private:
  void serialize(Buffer& out);

  const Context& context_;
  Schema schema_;
  std::unique_ptr<Serializer> serializer_;
  // For keys with an integer that has outgrown its pinned schema: the same with every integer at 64 bits.
  Schema wide_schema_;
  std::unique_ptr<Serializer> wide_serializer_;
  std::vector<Value> fields_;
  std::vector<std::size_t> column_places_;  // In fields_.
};

// The structure that a table's key columns make. `columns` are all of the table's.
Schema key_schema(const Context& context, const TableSchema& table, std::span<const Schema> columns,
                  const Destination& to);

}  // namespace tailrace::format
