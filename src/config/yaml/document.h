#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::config {

inline constexpr std::size_t document_bytes_max = 1024UL * 1024;
inline constexpr std::size_t document_depth_max = 16;
inline constexpr std::size_t document_expanded_bytes_max = 4 * document_bytes_max;

struct YamlNode;
using NodePtr = std::shared_ptr<const YamlNode>;

struct Entry {
  std::string key;  // Empty in a list.
  int line = 0;
  NodePtr value;
};

// A YAML value, with aliases and merge keys resolved.
struct YamlNode {
  enum class Kind : std::uint8_t { null, scalar, list, mapping };

  Kind kind = Kind::null;
  std::string text;
  std::vector<Entry> entries;  // In a mapping, each key once.
  bool is_plain = false;       // A scalar with no quotes and no tag.
};

// Parses the only document in a file, and returns a null node if there is none. yaml-cpp decodes the bytes:
// UTF-8, UTF-16 or UTF-32. Throws UsageError, which quotes no value.
NodePtr parse_document(const std::string& file, std::string_view bytes);

// Throws UsageError, as "file:line: cause".
[[noreturn]] void refuse_at(std::string_view file, int line, std::string_view cause, std::string fix);

// Whether a message may repeat `text`. A syntax error can join a password to a key or to another value, but
// the result is never one plain word.
bool is_plain_word(std::string_view text);

}  // namespace tailrace::config
