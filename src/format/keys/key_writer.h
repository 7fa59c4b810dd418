#pragma once

#include <memory>
#include <vector>

#include "format/layouts/context.h"
#include "format/layouts/destination.h"

namespace tailrace::format {

// Writes the keys of one topic's records. One thread at a time may call.
class KeyWriter {
 public:
  // `schema` is a structure, whose fields are the key's columns and any fixed fields. Destination::key_fields
  // are appended to it.
  KeyWriter(const Context& context, Schema schema, const Destination& to);

  // Appends a key to the batch's bytes. `indexes` says where its columns are in `cells`.
  Slice write(Batch& batch, Row cells, std::span<const std::size_t> indexes);

  // Decodes `old`, which may be any bytes, and appends the key that its values get now. Returns false if it
  // is not a key of this schema.
  bool write_again(Buffer& out, std::string_view old);

  void consult_registry() { serializer_->consult_registry(); }

  const Schema& schema() const { return schema_; }

 private:
  void serialize(Buffer& out);

  const Context& context_;
  Schema schema_;
  std::unique_ptr<Serializer> serializer_;
  // The schema with every integer at 64 bits. It is used for a value that does not fit the pinned schema.
  Schema wide_schema_;
  std::unique_ptr<Serializer> wide_serializer_;
  std::vector<Value> fields_;
  std::vector<std::size_t> column_places_;  // In fields_.
};

// The structure that a table's key columns make. `columns` are all of the table's.
Schema key_schema(const Context& context, const TableSchema& table, std::span<const Schema> columns,
                  const Destination& to);

}  // namespace tailrace::format
