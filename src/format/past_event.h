#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"

// Reading JSON events back from a topic.
namespace tailrace::format {

struct PastEvent {
  std::string_view schema;  // Empty if it carries none.
  std::string_view after;   // An object.
};

// Nothing unless it is an event that leaves a row.
std::optional<PastEvent> read_past_event(std::string_view value);

// What is inside {schema, payload}, or else all of it.
std::string_view payload_of(std::string_view json);

// Does TableEncoder::digest_columns().
class ColumnDigester {
 public:
  explicit ColumnDigester(const TableSchema& table);

  bool digest(std::string_view value, bool lacking_is_null, std::span<std::uint64_t> digests) const;

 private:
  std::vector<std::string> names_;  // As JSON strings.
};

}  // namespace tailrace::format
