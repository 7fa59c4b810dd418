#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace tailrace {

// Bytes that do not follow their protocol.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Takes fields off the front of a message, and throws Malformed rather than read past its end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) [[unlikely]]
      throw Malformed("it ends too early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  char take_char() { return take(1).front(); }

  template <typename Integer>
  Integer take_big_endian() {
    std::uint64_t value = 0;
    for (const char byte : take(sizeof(Integer))) value = value << 8U | static_cast<unsigned char>(byte);
    return static_cast<Integer>(value);
  }

  // Up to a zero byte, which is taken too.
  std::string_view take_c_string() {
    const std::string_view text = take(rest_.find('\0'));
    rest_.remove_prefix(1);
    return text;
  }

 private:
  std::string_view rest_;
};

}  // namespace tailrace
