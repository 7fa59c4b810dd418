#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/table.h"
#include "model/value.h"

namespace tailrace {

enum class Operation : std::uint8_t { read, insert, update, remove, truncate };

// How many events of its transaction came before a change.
struct TransactionPlace {
  std::string id;
  std::int64_t events = 0;
  std::int64_t table_events = 0;
};

// One changed or read row. Everything that it points to lasts until its producer is next called.
struct Change {
  Operation operation = Operation::read;
  TablePtr table;
  Row before;  // remove: always. update: empty if the log has no old row, and then the key is unchanged.
  Row after;   // read, insert, update.

  std::int64_t time_us = 0;  // When its transaction committed, or its snapshot was taken.
  // Its place in its transaction. It rises with each change, captured or not, though not always by one.
  std::uint64_t ordinal = 0;
  Value sequence;                 // The source block's `sequence`: text or null.
  std::span<const Value> origin;  // One for each field of the SourceInfo that comes From::change.

  bool incremental = false;             // A read made while the log is followed.
  std::span<const std::size_t> reread;  // Columns of `after` that were read back later, and may be newer.

  std::uint64_t xid = 0;                    // The database's own number of its transaction, if it has one.
  bool delivered = false;                   // By the tool that this pipeline took over from.
  const TransactionPlace* place = nullptr;  // Set by the pipeline, if it counts events.
};

// A field that one kind of database adds to the source block of an event.
struct OriginField {
  enum class From : std::uint8_t { schema_name, table_name, change, always_null };

  std::string name;
  TypeKind type = TypeKind::text;  // text, int32 or int64
  bool optional = true;
  From from = From::change;
};

// How a kind of database describes where a change came from.
struct SourceInfo {
  std::string connector;            // "postgresql"
  std::string schema_name;          // The Connect name of the source block.
  std::vector<OriginField> fields;  // Those after the fields that all databases share.
};

}  // namespace tailrace
