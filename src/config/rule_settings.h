#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What happens to a table on its way to a topic. docs/rules.md describes each setting.
namespace tailrace {

struct Mask {
  enum class Kind : std::uint8_t { hash, redact, truncate, salted_hash, salted_java_hash };

  std::vector<std::string> columns;  // Patterns.
  Kind kind = Kind::hash;
  int length = 0;         // redact, truncate
  std::string algorithm;  // salted_hash, salted_java_hash
  std::string salt;       // salted_hash, salted_java_hash
};

// A regular expression, and what a name that it matches becomes.
struct Rewrite {
  std::string from;
  std::string to;
};

struct OutboxSettings {
  struct Extra {
    std::string name;
    std::string column;
  };

  // Names of the outbox table's columns. `timestamp` and `partition` are empty if not used.
  std::string id = "id";
  std::string key = "aggregateid";
  std::string payload = "payload";
  std::string route_by = "aggregatetype";
  std::string timestamp;
  std::string partition;

  Rewrite topic{"(.*)", "outbox.event.{1}"};
  std::vector<Extra> headers;
  std::vector<Extra> fields;
  bool expand_json = false;
  bool tombstone_if_empty = false;
  bool stop_on_update = false;
};

enum class SchemaChangeMode : std::uint8_t { repair, ignore };

// A rule's `where`. The text may hold values that must reach no message and no state.
struct RowCondition {
  std::string text;
  std::string place;  // FILE:LINE
};

struct Rule {
  std::vector<std::string> match;
  std::optional<std::vector<std::string>> key;
  std::optional<std::string> topic;
  std::optional<std::vector<std::string>> include_columns;
  std::vector<std::string> exclude_columns;
  std::vector<Mask> masks;
  std::optional<OutboxSettings> outbox;
  std::vector<std::string> reveal_columns;
  std::optional<SchemaChangeMode> on_schema_change;
  std::optional<bool> skips_first_read;  // snapshot: never
  std::optional<bool> append_only;
  std::optional<RowCondition> where;
  std::optional<bool> skip_unchanged;
};

struct TopicRoute {
  Rewrite topic;
  bool renames_schemas = false;
  std::string key_field;             // If given, keys get this field, which holds the topic before routing.
  std::optional<Rewrite> key_value;  // If given, it rewrites the value of that field.
};

// The `topics` section. The name of a topic that is turned off is empty.
struct TopicSettings {
  std::vector<TopicRoute> routes;
  std::string transactions;
  std::string messages;
  // Regular expressions that choose logical messages by their prefix.
  std::vector<std::string> include_prefixes;
  std::vector<std::string> exclude_prefixes;
  std::string schema_changes;
  std::string heartbeats;
  int heartbeat_interval_ms = 0;
};

}  // namespace tailrace
