#include "inspect/event.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "format/json/json_text.h"
#include "format/layouts/headers.h"

namespace tailrace::inspect {

std::optional<Fields> fields_of(std::string_view json) {
  Fields fields;
  format::JsonMembers members(json);
  while (const auto member = members.next()) fields.push_back(*member);
  if (!members.reached_end()) return std::nullopt;
  return fields;
}

const Field* find_field(const Fields& fields, std::string_view quoted_name, std::size_t hint) {
  if (hint < fields.size() && fields[hint].name == quoted_name) return &fields[hint];
  for (const Field& field : fields) {
    if (field.name == quoted_name) return &field;
  }
  return nullptr;
}

std::string object_of(const Fields& fields) {
  std::string json = "{";
  for (const Field& field : fields) {
    if (json.size() > 1) json += ',';
    json.append(field.name).append(1, ':').append(field.value);
  }
  return json + '}';
}

bool is_json(std::string_view text) {
  // The library passes over a byte order mark, and takes a NUL for the end.
  return !text.starts_with('\xEF') && text.find('\0') == std::string_view::npos &&
         nlohmann::json::accept(text);
}

std::string bytes_as_json(std::string_view bytes) {
  return is_utf8(bytes) ? format::json_string(bytes) : "\"0x" + to_lower_hex(bytes) + '"';
}

std::string text_of(std::string_view json) {
  if (json.size() < 2 || !json.starts_with('"')) return {};
  if (json.find('\\') == std::string_view::npos) return std::string(json.substr(1, json.size() - 2));
  return format::name_text(json).value_or("");
}

std::string header_as_json(std::string_view name, std::optional<std::string_view> value) {
  if (!value) return "null";
  const bool holds_json =
      name == format::old_key_header || name == format::new_key_header || name.starts_with("__tailrace.");
  return holds_json && is_json(*value) ? std::string(*value) : bytes_as_json(*value);
}

const std::string* Event::header(std::string_view name) const {
  for (const auto& [own_name, json] : headers) {
    if (own_name == name) return &json;
  }
  return nullptr;
}

std::string_view name_of(Event::Op op) {
  constexpr std::array<std::string_view, 8> names{"read",   "insert",   "update", "upsert",
                                                  "delete", "truncate", "outbox", "unknown"};
  return names.at(static_cast<std::size_t>(op));
}

std::optional<ColumnChanges> changes_of(const Event& event, const Fields* previous) {
  if (!event.after || (!event.before && previous == nullptr)) return std::nullopt;
  const auto lists = [&](std::string_view header, std::string_view column) {
    const std::string* columns = event.header(header);
    return columns != nullptr && columns->find(column) != std::string::npos;
  };
  ColumnChanges changes;
  for (std::size_t i = 0; i < event.after->size(); ++i) {
    const auto& [name, value] = (*event.after)[i];
    if (lists(format::unavailable_header, name)) continue;
    const Field* logged = event.before ? find_field(*event.before, name, i) : nullptr;
    if (lists(format::old_fillers_header, name)) logged = nullptr;
    std::string_view old_value = logged == nullptr ? value : logged->value;
    // A null in the log's old row may only mean that the log left the column out.
    if (previous != nullptr && (logged == nullptr || logged->value == "null")) {
      const Field* earlier = find_field(*previous, name, i);
      old_value = earlier == nullptr ? "null" : earlier->value;
    }
    if (old_value != value) changes.push_back({name, old_value, value});
  }
  return changes;
}

}  // namespace tailrace::inspect
