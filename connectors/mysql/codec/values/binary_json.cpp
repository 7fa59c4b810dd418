#include "mysql/codec/values/binary_json.h"

#include "base/byte_reader.h"

namespace tailrace::mysql {
namespace {

// A read of either fixed size is one load.
inline std::size_t take_json_offset(ByteReader& reader, std::size_t bytes) {
  return bytes == 2 ? reader.take_little_endian<std::uint16_t>() : reader.take_little_endian<std::uint32_t>();
}

// Apart, so that from() is small enough to be inlined.
[[noreturn, gnu::cold, gnu::noinline]] void throw_past_json_end() {
  throw Malformed("a JSON value points past its end");
}

}  // namespace

JsonValue json_root(std::string_view document) {
  if (document.empty()) return {JsonType::literal, {"\0", 1}};
  return {static_cast<JsonType>(document.front()), document.substr(1)};
}

// A container holds its count and its size in bytes, then an offset and a length for each key, and then a
// type and an offset for each item.
JsonContainer::JsonContainer(const JsonValue& value)
    : offset_bytes_(value.type == JsonType::large_object || value.type == JsonType::large_array ? 4 : 2) {
  ByteReader header(value.bytes);
  count_ = take_json_offset(header, offset_bytes_);
  bytes_ = ByteReader(value.bytes).take(take_json_offset(header, offset_bytes_));
  items_offset_ = 2 * offset_bytes_ + (value.is_object() ? count_ * (offset_bytes_ + 2) : 0);
  if (items_offset_ + count_ * (offset_bytes_ + 1) > bytes_.size())
    throw Malformed("a JSON value has more items than room");
}

std::string_view JsonContainer::key(std::size_t index) const {
  ByteReader entry(from(2 * offset_bytes_ + index * (offset_bytes_ + 2)));
  ByteReader key(from(take_json_offset(entry, offset_bytes_)));
  return key.take(entry.take_little_endian(2));
}

JsonValue JsonContainer::item(std::size_t index) const {
  ByteReader entry(from(items_offset_ + index * (offset_bytes_ + 1)));
  const auto type = static_cast<JsonType>(entry.take_byte());
  // A value that is no larger than an offset is stored in the offset's place.
  const JsonType widest_inline = offset_bytes_ == 4 ? JsonType::uint32 : JsonType::uint16;
  if (type >= JsonType::literal && type <= widest_inline) return {type, entry.rest()};
  return {type, from(take_json_offset(entry, offset_bytes_))};
}

inline std::string_view JsonContainer::from(std::size_t offset) const {
  if (offset > bytes_.size()) throw_past_json_end();
  return {bytes_.begin() + offset, bytes_.end()};
}

}  // namespace tailrace::mysql
