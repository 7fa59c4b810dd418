#include "mysql/codec/values/json_patch.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "base/text.h"
#include "mysql/codec/values/json_printer.h"

namespace tailrace::mysql {
namespace {

// A step into an object or an array.
struct JsonStep {
  std::optional<std::string> key;
  std::uint32_t index = 0;
  bool from_end = false;  // Index 0 is then the last item.
};

[[noreturn]] void reject_path() {
  throw Malformed("a partial JSON update has a wrong path");
}

// The server escapes only quotes, backslashes and control characters.
char take_key_escape(ByteReader& reader) {
  const char letter = reader.take_char();
  if (letter == 'u') {
    const auto code = parse_integer<std::uint8_t>(reader.take(4), 16);
    if (!code || *code >= 0x80) reject_path();
    return static_cast<char>(*code);
  }
  const std::size_t known = std::string_view("\"\\bfnrt").find(letter);
  if (known == std::string_view::npos) reject_path();
  return "\"\\\b\f\n\r\t"[known];
}

std::string take_key(ByteReader& reader) {
  if (!reader.rest().starts_with('"'))
    return std::string(reader.take(std::min(reader.rest().find_first_of(".["), reader.rest().size())));
  reader.take(1);
  std::string key;
  for (char c = reader.take_char(); c != '"'; c = reader.take_char())
    key += c == '\\' ? take_key_escape(reader) : c;
  return key;
}

JsonStep take_array_step(ByteReader& reader) {
  std::string_view text = reader.take(reader.rest().find(']'));
  reader.take(1);
  if (text == "last") return {.from_end = true};
  const bool from_end = text.starts_with("last-");
  if (from_end) text.remove_prefix(5);
  const auto index = parse_integer<std::uint32_t>(text);
  if (!index) reject_path();
  return {.index = *index, .from_end = from_end};
}

// Reads a path to one value, as the server prints it: $.a."b c"[2][last-1].
std::vector<JsonStep> parse_json_path(std::string_view text) {
  ByteReader reader(text);
  if (reader.take_char() != '$') reject_path();
  std::vector<JsonStep> steps;
  while (!reader.at_end()) {
    const char mark = reader.take_char();
    if ((mark != '.' && mark != '[') || steps.size() == json_depth_max) reject_path();
    steps.push_back(mark == '.' ? JsonStep{.key = take_key(reader)} : take_array_step(reader));
  }
  return steps;
}

enum class JsonEdit : std::uint8_t { replace, insert, remove };

// A value in the document. A container is opened into its items only if a change lies inside it.
struct JsonNode {
  std::string_view key;
  JsonValue value;
  bool opened = false;
  std::vector<JsonNode> items;
};

[[noreturn]] void reject_patch() {
  throw Malformed("a partial JSON update does not fit the old row's document");
}

class PatchedDocument {
 public:
  PatchedDocument(std::string_view document, std::size_t stored_bytes)
      : root_{.value = json_root(document)}, nodes_left_(stored_bytes) {}

  const JsonNode& root() const { return root_; }

  // Keeps `value`, and copies the key of a new member into `arena`.
  void edit(JsonEdit edit, std::span<const JsonStep> path, const JsonValue& value, Arena& arena) {
    if (edit == JsonEdit::replace) {
      JsonNode& node = follow(path);
      node = {.key = node.key, .value = value};
      return;
    }
    if (path.empty()) reject_patch();
    JsonNode& parent = follow(path.first(path.size() - 1));
    const Place place = locate(parent, path.back());
    if (place.found == (edit == JsonEdit::insert) && (path.back().key || edit == JsonEdit::remove))
      reject_patch();
    if (edit == JsonEdit::remove)
      parent.items.erase(place.at);
    else
      parent.items.insert(place.at, {.key = arena.copy(path.back().key.value_or("")), .value = value});
  }

 private:
  // Where an item is, or would go.
  struct Place {
    std::vector<JsonNode>::iterator at;
    bool found;
  };

  JsonNode& follow(std::span<const JsonStep> path) {
    JsonNode* node = &root_;
    for (const JsonStep& step : path) {
      // The path [0] of a value that is not an array means the value itself.
      const bool is_array = node->value.is_container() && !node->value.is_object();
      if (!step.key && !is_array && step.index == 0) continue;
      const Place place = locate(*node, step);
      if (!place.found) reject_patch();
      node = &*place.at;
    }
    return *node;
  }

  Place locate(JsonNode& node, const JsonStep& step) {
    if (!node.value.is_container() || node.value.is_object() != step.key.has_value()) reject_patch();
    if (!node.opened) open(node);
    std::vector<JsonNode>& items = node.items;
    if (step.key) {
      // Members are in order of their keys' lengths, then bytes.
      const auto rank = [](std::string_view key) { return std::pair(key.size(), key); };
      const auto at = std::ranges::lower_bound(items, rank(*step.key), {},
                                               [&](const JsonNode& item) { return rank(item.key); });
      return {at, at != items.end() && at->key == *step.key};
    }
    if (step.index >= items.size()) return {step.from_end ? items.begin() : items.end(), false};
    return {step.from_end ? items.end() - 1 - step.index : items.begin() + step.index, true};
  }

  void open(JsonNode& node) {
    const JsonContainer container(node.value);
    if (container.size() > nodes_left_) throw Malformed("the items of a JSON value overlap");
    nodes_left_ -= container.size();
    node.items.reserve(container.size());
    for (std::size_t i = 0; i < container.size(); ++i)
      node.items.push_back(
          {node.value.is_object() ? container.key(i) : std::string_view(), container.item(i)});
    node.opened = true;
  }

  JsonNode root_;
  std::size_t nodes_left_;
};

void print_node(JsonPrinter& printer, const JsonNode& node, int depth) {
  if (!node.opened) {
    printer.print(node.value, depth);
    return;
  }
  const bool is_object = node.value.is_object();
  printer.open(is_object);
  for (std::size_t i = 0; i < node.items.size(); ++i) {
    printer.begin_item(is_object, i, node.items[i].key);
    print_node(printer, node.items[i], depth + 1);
  }
  printer.close(is_object);
}

}  // namespace

Value patched_json_text(std::string_view document, std::string_view changes, Arena& arena) {
  const std::size_t stored_bytes = document.size() + changes.size();
  PatchedDocument patched(document, stored_bytes);
  for (ByteReader reader(changes); !reader.at_end();) {
    const auto edit = static_cast<JsonEdit>(reader.take_byte());
    if (edit > JsonEdit::remove) throw Malformed("a partial JSON update has an unknown operation");
    const std::vector<JsonStep> path = parse_json_path(reader.take(reader.take_packed_integer()));
    const JsonValue value =
        edit == JsonEdit::remove ? JsonValue{} : json_root(reader.take(reader.take_packed_integer()));
    patched.edit(edit, path, value, arena);
  }
  JsonPrinter printer(stored_bytes);
  print_node(printer, patched.root(), 0);
  return printer.finish(arena);
}

}  // namespace tailrace::mysql
