#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/rule_settings.h"
#include "format/values/connect_schema.h"
#include "model/batch.h"

namespace tailrace {

// Tells which fields of the records that a topic holds already must not be repeated, nor stay there.
struct Secrecy {
  std::function<bool(const std::string& field)> hides;
  // Whether a value of such a field, as JSON, is one that its mask could have made.
  std::function<bool(const std::string& field, std::string_view value)> looks_masked;
};

// Where records go. The topic must outlive them.
struct Destination {
  const Topic* topic = nullptr;
  std::string schema_name = topic->name;                        // What their schemas are named after.
  std::vector<std::pair<std::string, std::string>> key_fields;  // Names and texts, after a key's columns.
  const std::string* table = nullptr;                           // For Record::table.
  // With this, each row names its own topic, and `topic` gets nothing. `route` may throw Failure.
  const OutboxSettings* outbox = nullptr;
  std::function<const Topic&(std::string_view)> route;

  std::vector<format::Schema> key_columns;  // If there are any, keys have these in place of the table's own.
  std::optional<Secrecy> secrecy;
};

}  // namespace tailrace
