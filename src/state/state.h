#pragma once

#include <algorithm>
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

// The transaction that follows the position, when only its first part has been delivered.
struct SplitTransaction {
  std::string id;
  std::uint64_t changes_taken = 0;  // The changes whose Change::ordinal is below this are delivered.

  bool operator==(const SplitTransaction&) const = default;
};

// Why a running pipeline did not take the settings that it was asked to reload.
struct RefusedReload {
  std::int64_t time_ms = 0;
  std::string reason;
  std::string fix;

  bool operator==(const RefusedReload&) const = default;
};

// The small part of the state, which every commit writes.
struct Checkpoint {
  std::string instance;  // The process that wrote it.
  std::int64_t written_at_ms = 0;
  std::optional<Position> position;
  std::optional<SplitTransaction> split;
  std::int64_t source_time_us = 0;  // When the last delivered transaction committed; 0 before the first.
  bool snapshot_only = false;
  bool resync = false;  // The position was given up. Every table is repaired once there is a new one.
  std::int64_t requests_read = 0;  // How far the sink's list of requests has been turned into jobs.
  std::string requests_topic_id;   // Of the topic in which that is an offset. Empty if it is not known.
  // The source's own metadata: which server this is, and what tailrace made there.
  std::map<std::string, std::string> source;
  std::string settings_digest;                  // Settings::digest of the instance. Empty if it is not known.
  std::optional<RefusedReload> refused_reload;  // The instance's last reload, if that was refused.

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
  std::string key_order;         // Names the order of rows that the ranges assume.
  std::uint64_t rows_read = 0;
  std::uint64_t rows_estimated = 0;

  bool operator==(const SnapshotProgress&) const = default;
};

// Work on one table that is done while the log is followed.
struct Job {
  enum class Kind : std::uint8_t {
    backfill,  // Sends the table's rows.
    repair,    // Compares the table with its topic, and sends what differs.
  };

  Kind kind = Kind::backfill;
  std::string id;
  bool requested = false;  // A command asked for it, and may be waiting to hear how it ended.
  std::string where;       // A backfill's condition.
  // The job is done with the rows up to this one. A repair sets it only once it has removed all extra keys.
  KeyCursor after;
  std::string key_order;  // Names the order of rows that `after` assumes.
  std::uint64_t rows_read = 0;
  std::uint64_t rows_estimated = 0;
  bool scrubs = false;  // A repair that only replaces records which hold a hidden value.
  std::string error;    // Why its last try failed, if it did. It will be tried again.
  std::string reason;   // Why it is needed, if it is neither requested nor a first read.
  // The table fell behind after this job began, so the job does not end that.
  bool is_outdated = false;
  // It has begun in this attempt, so it does not cover what happens from now on. Not stored.
  bool has_begun = false;
  bool has_waited = false;  // For the transactions that were open when it began. Not stored.
  // The log has shown a migration. The catalog is about to show it too, and one job should serve both. Not
  // stored.
  bool awaits_catalog = false;
  // A repair that only removes the extra keys which this table is proven to have written.
  bool only_removes_own = false;
  std::vector<std::string> unless_logged;  // As in Drift: the job is dropped once the log has shown these.

  bool operator==(const Job&) const = default;
};

// Why a job was given up.
struct JobFailure {
  std::string id;
  std::string reason;

  bool operator==(const JobFailure&) const = default;
};

// Where a table is in its life. pipeline/tables/transitions.cpp has every move between these.
enum class TableStatus : std::uint8_t {
  captured,     // The catalog lists it, and the log carries it.
  interrupted,  // The log or its topic has missed changes. It is repaired when it is captured again.
  gone,         // It was dropped, renamed or left out. It is repaired if it comes back.
  unlisted,     // The log has shown its rows, but no look at the catalog has found it.
};

// Why a table's rows have not been read. Nothing reads such a table unasked.
enum class Unread : std::uint8_t { no, by_rule, cancelled };

// What verify.every last found of a table.
struct Verification {
  std::int64_t at_ms = 0;  // When it ended.
  std::uint64_t rows = 0;
  std::uint64_t missing = 0;
  std::uint64_t extra = 0;
  std::uint64_t different = 0;
  std::uint64_t unjudged = 0;        // Rows with no record in a topic that has been trimmed.
  std::vector<std::string> columns;  // The fields in which rows differ.
  std::string skipped;               // Why the table cannot be compared, if it cannot.
  bool is_repaired = false;          // A repair has ended since.
  // Why a later try failed, if one did. It may name a row, so it is not served over HTTP. If no try has
  // succeeded, at_ms is 0.
  std::string error;

  bool differs() const { return missing + extra + different > 0 && !is_repaired; }
  bool operator==(const Verification&) const = default;
};

// The owners of a topic's key once a statement has given the table's name to another, which was created or
// renamed. They equal no table's id.
inline constexpr const char* table_before_create = "earlier";
inline constexpr const char* table_before_swap = "swapped";

// TableState::behind after a repair that could not judge every row. A backfill ends it.
inline constexpr const char* behind_trimmed_topic =
    "its topic has been trimmed, so a repair could not judge the rows that have no record left";

// The stored record of one table.
struct TableState {
  std::string id;
  std::vector<std::string> key;
  std::string key_signature;  // Changes when the bytes of the same key would.
  TableStatus status = TableStatus::captured;
  std::optional<SnapshotProgress> snapshot;  // Present while a snapshot still has rows to read.
  std::vector<std::string> parts;            // The ids of TableSchema::parts, sorted.
  std::vector<Job> jobs;                     // Done in this order.
  std::vector<JobFailure> failures;          // The last few, for commands that wait.
  // Its first read may not be over, so it may still turn out to be a copy of a table with hidden columns.
  bool is_new = false;
  // A rule hides a column of the key, so cursors, which hold keys, must not be stored. Not stored itself.
  bool hides_key = false;
  std::string definition;  // TableSchema::definition, as it is at the stored position.
  // Those of other tables of this name whose rows the backlog may hold, by their ids.
  std::map<std::string, std::string> other_definitions;
  // As the catalog last showed it. What follows from any earlier one is in `jobs` or `behind`.
  Fingerprint fingerprint;
  std::string topic_id;  // Tells apart topics that had the same name. Empty if it is not known.
  // Why its topic may not equal it, when nothing is done about that unasked. Empty otherwise.
  std::string behind;
  bool was_read = false;  // All its rows have been read at least once, or are about to be.
  // The id of the earlier table of this name that the key was taken for, if it was not this one.
  std::optional<std::string> key_owner;
  bool may_rekey = false;
  bool awaits_compaction = false;
  bool is_paused = false;  // Its snapshot and its jobs wait for a request to resume them.
  Unread unread = Unread::no;
  // What a scrub was to hide when it was cancelled. No other is ordered until that changes.
  std::vector<std::string> cancelled_scrub;
  std::optional<Verification> verification;
  bool keeps_truncated = false;  // Its topic may have keys that a skipped TRUNCATE left there.
  std::vector<std::string> behind_unless_logged;  // As in Drift, for `behind`.
  std::vector<std::string> logged_statements;     // The last few that a Drift may yet name.

  bool is_captured() const { return status == TableStatus::captured; }
  bool has_only_inserts() const { return std::ranges::count(parts, inserts_only_part) > 0; }
  bool operator==(const TableState&) const = default;
};

using TableStates = std::map<TableName, TableState>;

// Null if the table has no such job.
const Job* find_job(const TableStates& tables, const TableName& table, const std::string& id);
// Whether any table has a job, or is waiting for a snapshot. Paused tables do not count.
bool has_jobs(const TableStates& tables);
bool has_rows_to_read(const TableStates& tables);

// A column that is hidden because it is, or may be, one that a rule hides under another name.
struct FollowedColumn {
  ColumnId column;
  TableName origin_table;  // The table and the name under which the rule found it.
  std::string origin;
  bool is_certain = true;  // If not, it is left out even where the rule only masks its origin.
  // No rule hides its origin any more, but the backlog still has rows from when one did. Not stored.
  bool is_held = false;

  bool operator==(const FollowedColumn&) const = default;
};

// What is remembered of a table that has hidden columns. It outlasts the table, and holds names but no
// values.
struct HiddenTable {
  std::string id;
  std::vector<ColumnId> columns;     // The last shape that the log showed.
  std::vector<std::string> lasting;  // The names that every shape has had, and that a copy therefore has.
  std::vector<FollowedColumn> followed;
  std::vector<TableName> former_names;  // The rules for these names hide columns of this table too.
  // A statement was seen that may have reordered the columns, so a new order does not mean swapped names.
  bool order_explained = false;
  std::vector<std::string> scrubbed;  // What is known to be hidden in all of the topic's rows.
  std::vector<std::string> patterns;  // The column patterns that its rules exclude or mask.
  // Patterns that have left the rules, but still apply to the backlog. Not stored.
  std::vector<std::string> held_patterns;
  // Records from before this time may hold in the clear what `scrubbed` lists. 0 if the topic never had any.
  std::int64_t exposed_until_ms = 0;

  bool operator==(const HiddenTable&) const = default;
};

using HiddenTables = std::map<TableName, HiddenTable>;

// Some encodings put a key's schema, or its registry id, into the key's bytes. These are the ones that each
// topic began with, so that its keys keep their bytes.
struct KeyPins {
  struct Form {
    std::string signature;
    std::string columns;  // Their schemas, as JSON.
    // The `columns` of the topic's earlier keys, by signature. A key that comes back gets its old bytes.
    std::map<std::string, std::string> former;

    bool operator==(const Form&) const = default;
  };

  std::map<TableName, Form> forms;
  std::map<std::string, std::uint32_t> registry_ids;  // By a hash of the schema.
  std::map<std::string, int> partitions;  // By topic: over how many partitions its keys are spread.
  struct ChosenTopic {
    TableName table;
    std::string id;  // As TableState::topic_id.

    bool operator==(const ChosenTopic&) const = default;
  };
  std::map<std::string, ChosenTopic>
      chosen_topics;  // By name: the topics that a column's values have chosen.

  bool operator==(const KeyPins&) const = default;
};

// For each outbox whose first read is not over, hashes of the rows that have been sent, in no order.
using OutboxRows = std::map<TableName, std::vector<std::uint64_t>>;

// All that is needed to resume. A sink stores it atomically with the records that it accounts for.
class State {
 public:
  Checkpoint checkpoint;

  const TableStates& tables() const { return tables_; }
  // For the transitions and the codec. Everything else changes a table through a TableEvent.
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

  const OutboxRows& outbox_rows() const { return outbox_rows_; }
  OutboxRows& edit_outbox_rows() {
    ++tables_revision_;
    return outbox_rows_;
  }

  // The log's definitions of tables that are not listed yet, with their ids. Not stored.
  std::map<TableName, std::pair<std::string, std::string>> early_definitions;

  // Rises whenever anything but the checkpoint may have changed. Not stored.
  std::uint64_t tables_revision() const { return tables_revision_; }

 private:
  TableStates tables_;
  HiddenTables hidden_;
  KeyPins key_pins_;
  OutboxRows outbox_rows_;
  std::uint64_t tables_revision_ = 0;
};

}  // namespace tailrace
