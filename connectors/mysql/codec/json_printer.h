#pragma once

#include <string_view>

#include "model/arena.h"
#include "model/buffer.h"
#include "mysql/codec/binary_json.h"

namespace tailrace::mysql {

// Prints binary JSON byte for byte as MySQL does. A thread has one at a time. Throws Malformed.
class JsonPrinter {
 public:
  // `stored_bytes` is the size of all that is to be printed. It bounds the text, which items that share their
  // bytes could otherwise make endless.
  explicit JsonPrinter(std::size_t stored_bytes);

  void print(const JsonValue& value, int depth = 0);

  // For a container that is printed piece by piece.
  void open(bool is_object) { out_.append(is_object ? '{' : '['); }
  void begin_item(bool is_object, std::size_t index, std::string_view key);
  void close(bool is_object) { out_.append(is_object ? '}' : ']'); }

  // Text in `arena`, or invalid if it is not UTF-8.
  Value finish(Arena& arena);

 private:
  Buffer& out_;
  std::size_t text_bytes_max_;
};

Value json_text(std::string_view document, Arena& arena);

}  // namespace tailrace::mysql
