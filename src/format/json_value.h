#pragma once

#include <string>
#include <vector>

#include "format/connect_schema.h"
#include "model/buffer.h"

namespace tailrace::format {

// `value` is one of `schema`, or null, or text in place of an array.
void write_value(Buffer& out, const Schema& schema, const Value& value);

// Writes some cells of a row as a JSON object, with the names escaped once and for all.
class JsonObjectWriter {
 public:
  // `columns` describes a row's cells, and must outlive this. `indexes` picks cells, in order.
  JsonObjectWriter(std::span<const Schema> columns, std::span<const std::size_t> indexes);

  void write(Buffer& out, Row cells) const;

 private:
  struct Member {
    std::string lead;  // All between the previous value and this one.
    const Schema* schema;
    std::size_t index;
  };

  std::vector<Member> members_;
};

}  // namespace tailrace::format
