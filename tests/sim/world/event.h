#pragma once

#include <string>
#include <string_view>

#include "sim/models/database.h"

namespace tailrace::sim {

// The captured tables are in this schema, and the pipeline is called "p".
inline constexpr const char* captured_schema = "s";

inline TableName captured(std::string table) {
  return {captured_schema, std::move(table)};
}

inline std::string topic_of(const TableName& table) {
  return "p." + table.dotted();
}

inline TableName table_of(std::string_view topic) {
  return captured(std::string(topic.substr(topic.rfind('.') + 1)));
}

// A record's value, as a consumer reads it.
struct Event {
  enum class Read : std::uint8_t { no, snapshot, last_of_snapshot, incremental };

  TableName table;
  char op = 0;  // As in Debezium's envelope: r, c, u, d or t.
  std::int64_t key = 0;
  Stamp version = 0;  // Of the row after it, if there is one.
  Stamp stamp = 0;    // Of the write that it reports. Reads, and the deletes of a repair, have 0.
  Read read = Read::no;
  std::size_t commit = 0;  // How many commits came before its own.

  bool has_row() const { return op != 'd' && op != 't'; }
};

Event parse_event(std::string_view topic, std::string_view value);

}  // namespace tailrace::sim
