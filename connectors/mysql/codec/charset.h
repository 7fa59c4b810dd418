#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/arena.h"

namespace tailrace::mysql {

// Converts the text of one character set to UTF-8. Immutable.
class Charset {
 public:
  enum class Encoding : std::uint8_t { utf8, ucs2, utf16, utf16le, utf32, table, gb18030 };

  // One character: its bytes as a big-endian number, and its code point.
  struct Mapping {
    std::uint32_t code;
    char32_t point;
  };

  // `mappings` are for `table` and `gb18030`, whose characters past U+FFFF follow from a rule.
  explicit Charset(Encoding encoding, const std::vector<Mapping>& mappings = {});

  // Text that points into `bytes` or `arena`; invalid if any part has no Unicode form.
  Value to_utf8(std::string_view bytes, Arena& arena) const;

  // As the catalog shows it, which has a question mark for all that utf8mb3 lacks.
  std::string to_catalog_text(std::string_view bytes) const;

 private:
  static constexpr char32_t no_point = 0xFFFFFFFF;

  // Each takes at least one byte off `bytes`.
  char32_t take_point(std::string_view& bytes) const;
  char32_t take_mapped_point(std::string_view& bytes) const;

  Encoding encoding_;
  bool extends_ascii_ = false;
  std::vector<char32_t> short_codes_;  // By code, for those of one and two bytes.
  std::unordered_map<std::uint32_t, char32_t> long_codes_;
};

// Writes one to four bytes, and returns their end.
char* put_utf8(char* out, char32_t point);

// `bytes` is not empty, and is UTF-8.
char32_t take_utf8(std::string_view& bytes);

}  // namespace tailrace::mysql
