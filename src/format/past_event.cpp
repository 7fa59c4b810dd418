#include "format/past_event.h"

#include <algorithm>

#include "base/hash.h"
#include "format/json_members.h"
#include "format/json_text.h"

namespace tailrace::format {
namespace {

std::optional<std::string_view> find_after(JsonMembers members, std::optional<JsonMembers::Member> member) {
  while (member && member->name != R"("after")") member = members.next();
  if (!member || !member->value.starts_with('{')) return std::nullopt;
  return member->value;
}

}  // namespace

std::optional<PastEvent> read_past_event(std::string_view value) {
  PastEvent event;
  JsonMembers members(value);
  std::optional<JsonMembers::Member> first = members.next();
  if (first && first->name == R"("schema")") {
    event.schema = first->value;
    const auto payload = members.next();
    if (!payload) return std::nullopt;
    members = JsonMembers(payload->value);
    first = members.next();
  }
  const auto after = find_after(members, first);
  if (!after) return std::nullopt;
  event.after = *after;
  return event;
}

std::string_view payload_of(std::string_view json) {
  JsonMembers members(json);
  const auto schema = members.next();
  if (!schema || schema->name != R"("schema")" || !schema->value.starts_with('{')) return json;
  const auto payload = members.next();
  return payload && payload->name == R"("payload")" ? payload->value : json;
}

ColumnDigester::ColumnDigester(const TableSchema& table) {
  for (const Column& column : table.columns) names_.push_back(json_string(column.name));
}

bool ColumnDigester::digest(std::string_view value, bool lacking_is_null,
                            std::span<std::uint64_t> digests) const {
  const std::optional<PastEvent> event = read_past_event(value);
  if (!event) return false;
  std::ranges::fill(digests, 0);
  JsonMembers members(event->after);
  std::size_t expected = 0;  // Columns seldom change their order.
  while (const auto member = members.next()) {
    std::size_t index = expected;
    if (index == names_.size() || names_[index] != member->name) {
      index = std::ranges::find(names_, member->name) - names_.begin();
    }
    if (index < names_.size()) {
      digests[index] = hash64(member->value, index) | 1U;
      expected = index + 1;
    } else if (member->value.find("__debezium_unavailable_value") != std::string_view::npos) {
      return false;  // The column was renamed before its value could be read back.
    }
  }
  for (std::size_t index = 0; lacking_is_null && index < digests.size(); ++index) {
    if (digests[index] == 0) digests[index] = hash64("null", index) | 1U;
  }
  return members.reached_end() && expected > 0;
}

}  // namespace tailrace::format
