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
    if (count > rest_.size()) throw_too_short();
    const std::string_view taken(rest_.begin(), rest_.begin() + count);
    rest_.remove_prefix(count);
    return taken;
  }

  char take_char() { return take(1).front(); }

  // In these two, `size` is at most 8, and a shorter number is not sign-extended. Unrolled, a loop of a fixed
  // size becomes one load.
  template <typename Integer = std::uint64_t>
  Integer take_big_endian(std::size_t size = sizeof(Integer)) {
    std::uint64_t value = 0;
    const std::string_view bytes = take(size);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < size; ++i) value = value << 8U | static_cast<unsigned char>(bytes[i]);
    return static_cast<Integer>(value);
  }

  template <typename Integer = std::uint64_t>
  Integer take_little_endian(std::size_t size = sizeof(Integer)) {
    std::uint64_t value = 0;
    const std::string_view bytes = take(size);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < size; ++i)
      value = value << 8U | static_cast<unsigned char>(bytes[size - 1 - i]);
    return static_cast<Integer>(value);
  }

  std::uint8_t take_byte() { return static_cast<std::uint8_t>(take_char()); }

  // MySQL's length-encoded integer.
  std::uint64_t take_packed_integer() {
    const std::uint8_t first = take_byte();
    if (first < 251) return first;
    if (first == 251 || first == 255) throw Malformed("a packed integer has a wrong first byte");
    return first == 254 ? take_little_endian() : take_little_endian(first - 250);
  }

  // Up to a zero byte, which is taken too.
  std::string_view take_c_string() {
    const std::string_view text = take(rest_.find('\0'));
    rest_.remove_prefix(1);
    return text;
  }

 private:
  // Apart, so that take() is small enough to be inlined.
  [[noreturn, gnu::cold, gnu::noinline]] static void throw_too_short() {
    throw Malformed("it ends too early");
  }

  std::string_view rest_;
};

}  // namespace tailrace
