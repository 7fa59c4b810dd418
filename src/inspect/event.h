#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "format/json/json_members.h"

namespace tailrace::inspect {

// The members of a JSON object, as they are written.
using Field = format::JsonMembers::Member;
using Fields = std::vector<Field>;

// Nothing unless `json` is an object.
std::optional<Fields> fields_of(std::string_view json);
// `hint` is where the field most likely is.
const Field* find_field(const Fields& fields, std::string_view quoted_name, std::size_t hint = 0);
std::string object_of(const Fields& fields);

// Whether `text` is one JSON value.
bool is_json(std::string_view text);
// A JSON string of any bytes: of the text if they are UTF-8, and otherwise of 0x and their hexadecimal
// digits.
std::string bytes_as_json(std::string_view bytes);
// The text of a JSON string. Empty for any other value.
std::string text_of(std::string_view json);
// A header's value as JSON.
std::string header_as_json(std::string_view name, std::optional<std::string_view> value);

// What a record says, whatever its format and encoding. All its JSON is valid. Its views last until the next
// record is read.
struct Event {
  enum class Op : std::uint8_t {
    read,
    insert,
    update,
    upsert,  // A row in a format that does not say what happened to it.
    remove,
    truncate,
    outbox,
    unreadable,  // Of another format, or in an encoding that cannot be read back.
  };

  Op op = Op::unreadable;
  std::int64_t time_ms = 0;  // Of the commit if the format has that, or else of the record. 0 if not known.
  std::string table;         // Empty if the record does not tell which of a topic's tables it is of.
  std::string key;           // JSON.
  std::optional<Fields> before;
  std::optional<Fields> after;
  std::string value;                                         // JSON, for the last two operations.
  std::vector<std::pair<std::string, std::string>> headers;  // Each value is JSON.

  std::string_view topic;
  int partition = 0;
  std::int64_t offset = 0;

  // Null if there is no such header.
  const std::string* header(std::string_view name) const;
};

std::string_view name_of(Event::Op op);

struct ColumnChange {
  std::string_view name;  // These three are JSON.
  std::string_view old_value;
  std::string_view new_value;
};

using ColumnChanges = std::vector<ColumnChange>;

// The columns of the event's new row that differ from its old row, or else from `previous`, the row of its
// key's last event, which may be null. Nothing if the event has no new row, or there is no old one to go by.
std::optional<ColumnChanges> changes_of(const Event& event, const Fields* previous);

}  // namespace tailrace::inspect
