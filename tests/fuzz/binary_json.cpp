// Pieces: a binary document and the changes of a partial update. With an odd option: a document as text,
// which is stored as the server would and must print as itself, and a path.
#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "mysql/codec/values/json_patch.h"
#include "mysql/codec/values/json_printer.h"
#include "mysql/position/bytes.h"
#include "targets.h"

namespace tailrace::fuzz {
namespace {

using mysql::JsonType;

std::string typed(JsonType type, std::uint64_t value, std::size_t size) {
  std::string bytes(1, static_cast<char>(type));
  mysql::append_little_endian(bytes, value, size);
  return bytes;
}

std::string stored_json(const nlohmann::json& value, std::size_t width);

// `width` is that of an offset: 2 or 4 bytes.
std::string stored_container(const nlohmann::json& container, std::size_t width) {
  std::vector<std::pair<std::string, std::string>> items;
  for (const auto& item : container.items())
    items.emplace_back(container.is_object() ? item.key() : "", stored_json(item.value(), width));
  std::ranges::sort(items, {}, [](const auto& item) { return std::pair(item.first.size(), item.first); });

  const std::size_t data_offset =
      2 * width + items.size() * (container.is_object() ? 2 * width + 3 : width + 1);
  std::string keys;
  std::string entries;
  std::string data;
  for (const auto& [key, value] : items) {
    mysql::append_little_endian(keys, data_offset + data.size(), width);
    mysql::append_little_endian(keys, key.size(), 2);
    data += key;
    const auto type = static_cast<JsonType>(value.front());
    if (type == JsonType::literal || type == JsonType::int16) {
      entries += value + std::string(width + 1 - value.size(), '\0');
    } else {
      entries += typed(type, data_offset + data.size(), width);
      data += value.substr(1);
    }
  }
  std::string bytes =
      typed(static_cast<JsonType>((container.is_object() ? 0 : 2) + width / 4), items.size(), width);
  mysql::append_little_endian(bytes, data_offset + data.size(), width);
  return bytes + (container.is_object() ? keys : "") + entries + data;
}

std::string stored_json(const nlohmann::json& value, std::size_t width) {
  if (value.is_structured()) return stored_container(value, width);
  if (value.is_null()) return typed(JsonType::literal, 0, 1);
  if (value.is_boolean()) return typed(JsonType::literal, value.get<bool>() ? 1 : 2, 1);
  if (value.is_number_float())
    return typed(JsonType::real, std::bit_cast<std::uint64_t>(value.get<double>()), 8);
  if (value.is_number_unsigned()) return typed(JsonType::uint64, value.get<std::uint64_t>(), 8);
  if (value.is_number()) {
    const auto number = value.get<std::int64_t>();
    return number >= -32768 ? typed(JsonType::int16, number, 2) : typed(JsonType::int64, number, 8);
  }
  const auto& text = value.get_ref<const std::string&>();
  return typed(JsonType::string, 0x80U | (text.size() & 0x7FU) | text.size() >> 7U << 8U, 2) + text;
}

// Nothing if it is refused.
std::optional<std::string> printed_json(std::string_view document, std::optional<std::string_view> changes) {
  Arena arena;
  try {
    const Value value =
        changes ? mysql::patched_json_text(document, *changes, arena) : mysql::json_text(document, arena);
    if (value.kind() == Value::Kind::invalid) return std::nullopt;
    require(is_json(value.text()), "a document prints as JSON");
    return std::string(value.text());
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

void check_json_round_trip(std::string_view text, std::string_view path, std::size_t width) {
  // Within the server's depth, and within what offsets of two bytes reach.
  const auto opens = [](char c) { return c == '[' || c == '{'; };
  if (text.size() > 4096 || std::ranges::count_if(text, opens) > 100 || !is_json(text)) return;
  const nlohmann::json original = nlohmann::json::parse(text);
  const std::string document = stored_json(original, width);
  const std::optional<std::string> printed = printed_json(document, std::nullopt);
  require(printed && nlohmann::json::parse(*printed) == original, "a document prints as what was stored");

  if (path.size() > 250 || path.find("last") != std::string_view::npos) return;
  const std::string counted_path = static_cast<char>(path.size()) + std::string(path);
  const auto undone = printed_json(document, '\1' + counted_path + "\2\4\1" + '\2' + counted_path);
  require(!undone || undone == printed, "a removal undoes an insertion");
}

}  // namespace

void fuzz_binary_json(Input& input) {
  const std::string_view document = input.piece();
  if (input.options() % 2 == 1) {
    check_json_round_trip(document, input.piece(), (input.options() & 2U) != 0 ? 4 : 2);
    return;
  }
  require(printed_json(document, std::nullopt) == printed_json(document, ""), "no changes change nothing");
  printed_json(document, input.piece());
}

}  // namespace tailrace::fuzz
