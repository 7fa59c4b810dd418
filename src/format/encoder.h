#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/interface.h"
#include "config/rule_settings.h"
#include "format/values/connect_schema.h"
#include "model/batch.h"
#include "model/change.h"

namespace tailrace {

// A change that can have no record, since the format cannot represent one of its values. The message names
// table, key and column.
class BadRecord : public Failure {
 public:
  using Failure::Failure;
};

// Or since its topic would refuse it.
class TooLarge : public BadRecord {
 public:
  using BadRecord::BadRecord;
};

struct DeadLetter {
  // What `topic` got of the change all the same.
  enum class Delivered : std::uint8_t { nothing, without_old_row, removal };

  const Change& change;
  const Topic& topic;
  const BadRecord& fault;
  Delivered delivered = Delivered::nothing;
};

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

// Turns the changes of one table, in one shape, into records. One thread at a time may call.
class TableEncoder : public Interface {
 public:
  // Appends the change's records: usually one, with a tombstone two, for a changed key three.
  // If it throws BadRecord, the batch is as it was.
  virtual void encode(const Change& change, Batch& batch) = 0;
  // Appends a delete of the row that `last` left its key with, and a tombstone, both for its partition.
  // `cause` gives the event its time and origin.
  virtual void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) = 0;
};

}  // namespace tailrace
