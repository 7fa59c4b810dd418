#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/table.h"

namespace tailrace {

// A point in a database's log, between two transactions. Only its source can read or compare it.
struct Position {
  std::string text;

  bool operator==(const Position&) const = default;
};

// The transaction after the position, of which a first part is delivered.
struct SplitTransaction {
  std::string id;
  std::uint64_t changes_taken = 0;  // Counted before any filter.

  bool operator==(const SplitTransaction&) const = default;
};

// The small part of the state, which every commit writes.
struct Checkpoint {
  std::string instance;  // The process that wrote it.
  std::int64_t written_at_ms = 0;
  std::optional<Position> position;
  std::optional<SplitTransaction> split;
  std::int64_t source_time_us = 0;  // When the last delivered transaction committed; 0 before the first.
  bool snapshot_only = false;
  bool resync = false;  // The position was given up, and every table is to be repaired from the next one.
  std::int64_t requests_read = 0;  // How far the sink's list of requests has been turned into jobs.
  // The source's own notes: which server this is, and what was made there.
  std::map<std::string, std::string> source;

  bool operator==(const Checkpoint&) const = default;
};

// A key, one UTF-8 text for each column, in a form that only its source can read.
using KeyCursor = std::vector<std::string>;

// The keys above `after`, up to and including `through`. An empty cursor leaves that end open.
struct KeyRange {
  KeyCursor after;
  KeyCursor through;

  bool operator==(const KeyRange&) const = default;
};

struct SnapshotProgress {
  std::vector<KeyRange> ranges;  // What is left to read. Empty until the table has been split.
  std::string key_order;         // What decided the order of keys when it was split.
  std::uint64_t rows_read = 0;
  std::uint64_t rows_estimated = 0;

  bool operator==(const SnapshotProgress&) const = default;
};

// Work on one table that is done while the log is followed.
struct Job {
  enum class Kind : std::uint8_t { backfill, repair };

  Kind kind = Kind::backfill;
  std::string id;
  bool requested =
      false;          // By a command, which hears of a failure. Any other job stops the pipeline if it fails.
  std::string where;  // backfill, as are the rest
  KeyCursor after;
  std::string key_order;
  std::uint64_t rows_read = 0;
  std::uint64_t rows_estimated = 0;
  bool scrubs = false;  // repair: it is for records that hold a hidden value, and sends no row that has none.

  bool operator==(const Job&) const = default;
};

struct JobFailure {
  std::string id;
  std::string reason;

  bool operator==(const JobFailure&) const = default;
};

struct TableState {
  std::string id;
  std::vector<std::string> key;
  std::string key_signature;                 // Changes when the bytes of the same key would.
  std::optional<SnapshotProgress> snapshot;  // Present while rows remain to be read.
  std::vector<std::string> parts;            // The ids of TableSchema::parts.
  bool absent = false;                       // It is selected, but gone from the database or left out.
  std::vector<Job> jobs;                     // Done in this order.
  std::vector<JobFailure> failures;          // The last few, for commands that wait.
  bool is_new = false;  // Its first read may not be over, so it may yet prove to be a copy of another table.
  bool hides_key = false;  // A rule hides a column of the key, so no cursor may be stored. Not stored itself.

  std::string definition;  // TableSchema::definition, as it is at the stored position.
  bool operator==(const TableState&) const = default;
};

using TableStates = std::map<TableName, TableState>;

// Null if the table has no such job.
const Job* find_job(const TableStates& tables, const TableName& table, const std::string& id);

// A column that is hidden because it is, or may be, one that a rule hides.
struct FollowedColumn {
  ColumnId column;
  TableName origin_table;  // Where the rule found it, and under what name.
  std::string origin;
  bool is_certain = true;  // If not, it is left out whatever the rule does with its origin.
  bool is_held = false;  // The rules have let go of its origin, but the log is not that far yet. Not stored.

  bool operator==(const FollowedColumn&) const = default;
};

// What is remembered of a table that has hidden columns. It outlasts the table, and holds names but no
// values.
struct HiddenTable {
  std::string id;
  std::vector<ColumnId> columns;     // The last shape that the log showed.
  std::vector<std::string> lasting;  // The names that every shape has had, and so every copy has.
  std::vector<FollowedColumn> followed;
  std::vector<TableName> former_names;  // Their rules hide columns of this table too.
  bool order_explained = false;         // Columns may have moved in the next shape, with no change of names.
  std::vector<std::string> scrubbed;    // Each column and its treatment that all the topic's rows have had.
  std::vector<std::string>
      patterns;  // Those under which its rules exclude or mask, with or without a column.
  std::vector<std::string>
      held_patterns;  // The rules have let go of these, but the log is not that far yet. Not stored.

  bool operator==(const HiddenTable&) const = default;
};

using HiddenTables = std::map<TableName, HiddenTable>;

// What keeps a key's bytes the same for the life of its topic, under encodings that name a schema in them.
struct KeyPins {
  struct Form {
    std::string signature;
    std::string columns;  // Their schemas, as JSON.

    bool operator==(const Form&) const = default;
  };

  std::map<TableName, Form> forms;
  std::map<std::string, std::uint32_t> registry_ids;  // By a hash of the schema.

  bool operator==(const KeyPins&) const = default;
};

// All that is needed to resume. A sink stores it atomically with the records that it accounts for.
class State {
 public:
  Checkpoint checkpoint;

  const TableStates& tables() const { return tables_; }
  TableStates& edit_tables() {
    ++tables_revision_;
    return tables_;
  }
  const HiddenTables& hidden() const { return hidden_; }
  HiddenTables& edit_hidden() {
    ++tables_revision_;
    return hidden_;
  }

  const KeyPins& key_pins() const { return key_pins_; }
  KeyPins& edit_key_pins() {
    ++tables_revision_;
    return key_pins_;
  }

  // Lets a sink skip writing the large part while it stays the same. Not stored.
  std::uint64_t tables_revision() const { return tables_revision_; }

 private:
  TableStates tables_;
  HiddenTables hidden_;
  KeyPins key_pins_;
  std::uint64_t tables_revision_ = 0;
};

}  // namespace tailrace
