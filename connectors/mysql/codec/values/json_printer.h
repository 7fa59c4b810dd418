#pragma once

#include <string_view>

#include "model/arena.h"
#include "model/buffer.h"
#include "mysql/codec/values/binary_json.h"

namespace tailrace::mysql {

// Prints binary JSON byte for byte as MySQL does. Throws Malformed. The printers of a thread share one
// buffer, so only one may exist at a time.
class JsonPrinter {
 public:
  // `stored_bytes` is the size of all that is to be printed. It limits the size of the text. In a corrupt
  // document, items can point at the same bytes, and the text would grow without end.
  explicit JsonPrinter(std::size_t stored_bytes);

  void print(const JsonValue& value, int depth = 0);

  // For a container that is printed piece by piece.
  void open(bool is_object) { out_.append(is_object ? '{' : '['); }
  void begin_item(bool is_object, std::size_t index, std::string_view key);
  void close(bool is_object) { out_.append(is_object ? '}' : ']'); }

  // Copies the text into `arena`. Returns an invalid value if it is not UTF-8.
  Value finish(Arena& arena);

 private:
  Buffer& out_;
  std::size_t text_bytes_max_;
};

Value json_text(std::string_view document, Arena& arena);

}  // namespace tailrace::mysql
