#pragma once

#include <cstdint>
#include <string_view>

// Reads MySQL's storage format for JSON. Results point into the document. Everything here throws Malformed.
namespace tailrace::mysql {

enum class JsonType : std::uint8_t {
  small_object = 0,
  large_object = 1,
  small_array = 2,
  large_array = 3,
  literal = 4,
  int16 = 5,
  uint16 = 6,
  int32 = 7,
  uint32 = 8,
  int64 = 9,
  uint64 = 10,
  real = 11,
  string = 12,
  opaque = 15,  // A value of some SQL type.
};

// The server allows 100 levels.
inline constexpr int json_depth_max = 128;

struct JsonValue {
  JsonType type = JsonType::literal;
  std::string_view bytes;  // They begin with the value, and may go on past it.

  bool is_object() const { return type <= JsonType::large_object; }
  bool is_container() const { return type <= JsonType::large_array; }
};

// The top value of a document. An empty document is null, as it is for the server.
JsonValue json_root(std::string_view document);

// An object or an array.
class JsonContainer {
 public:
  explicit JsonContainer(const JsonValue& value);

  std::size_t size() const { return count_; }
  std::string_view key(std::size_t index) const;
  JsonValue item(std::size_t index) const;

 private:
  std::string_view from(std::size_t offset) const;

  std::string_view bytes_;
  std::size_t offset_bytes_;
  std::size_t count_;
  std::size_t items_offset_;
};

}  // namespace tailrace::mysql
