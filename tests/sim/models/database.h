#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/change.h"
#include "sim/runtime/trace.h"

namespace tailrace::sim {

// A number that rises with everything that the database does. Each write has its own.
using Stamp = std::int64_t;

// Every value of a hidden column starts with the first of these, and every value of `note` with the second.
inline constexpr std::string_view secret_marker = "SECRET-";
inline constexpr std::string_view note_marker = "NOTE-";

// A table's name and columns at one time. A new table has `id`, `version`, `note` and `secret`, in that
// order.
struct Definition {
  TableName name;
  int id = 0;
  std::vector<ColumnId> columns;
  int last_column_number = 0;
  bool keyed = true;
  std::size_t key_column = 0;
  int conversions = 0;         // How often a statement has converted the values of `version`.
  int filled_column = 0;       // The number of the last column that was added with a default, or 0.
  bool full_identity = false;  // Always, in MySQL's style.

  bool logs_old_rows() const { return full_identity || !keyed; }
};
using DefinitionPtr = std::shared_ptr<const Definition>;

inline constexpr std::size_t secret_column = 3;

// The values of its other columns follow from its version.
struct StoredRow {
  std::int64_t key = 0;
  Stamp version = 0;           // Of the write that made it.
  int last_column_number = 0;  // Columns that were added later hold null.
  Stamp touched_at = 0;        // When an update last left its values as they were, or 0.
};
using Rows = std::map<std::int64_t, StoredRow>;

struct Write {
  Operation operation = Operation::insert;
  DefinitionPtr table;
  std::optional<StoredRow> before;
  std::optional<StoredRow> after;
  Stamp stamp = 0;
  bool carried = true;  // If not, the table was not published at the time, and no reader gets the write.
};

// One transaction or statement in the log. A position is the number of entries before it.
struct LogEntry {
  std::vector<Write> writes;
  std::vector<Alteration> alterations;
  std::vector<TableName> stale;
  Drift drift;  // Of the stale tables.
  std::int64_t time_us = 0;
  Clock::time_point readable_at;
  bool visible = true;
};

// A database of tables whose rows are numbers. It keeps only what the pipeline's logic rests on: a log,
// commits that are logged before they are visible, locks, a catalog, a publication and several hosts.
//
// No method waits. One that would have to wait for a lock does nothing, and returns false.
class Database {
 public:
  enum class Style : std::uint8_t {
    postgres,  // Tables have ids, the log carries only published tables, and only the catalog shows DDL.
    mysql,     // The log carries every table and every statement.
  };

  struct Table {
    DefinitionPtr definition;
    Rows logged;
    Rows visible;
    Stamp storage = 0;     // Changes when a partition is exchanged.
    Stamp membership = 0;  // When it was published, or 0.
    int readers = 0;
    int exclusive_holder = 0;               // A transaction, or 0.
    std::map<std::int64_t, int> row_locks;  // By key, their transactions.
  };

  struct Host {
    enum class Health : std::uint8_t { up, down, silent };

    Health health = Health::up;
    bool claims_primary = false;
    int restarts = 0;  // Each ends all connections.
  };

  // For each key, whether it gets a new row or loses the one that it has.
  using Edits = std::map<std::int64_t, bool>;

  Database(SimulatedRuntime& runtime, Trace& trace, Style style, int host_count);

  int begin();
  // Inserts or updates.
  bool put(int transaction, const TableName& table, std::int64_t key);
  // An update that changes no value. It moves the row in storage all the same.
  bool touch(int transaction, const TableName& table, std::int64_t key);
  bool remove(int transaction, const TableName& table, std::int64_t key);
  bool change_key(int transaction, const TableName& table, std::int64_t from, std::int64_t to);
  bool truncate(int transaction, const TableName& table);
  // Keeps readers and writers out until the transaction ends.
  bool lock(int transaction, const TableName& table);
  // Logs it now. Reads show it, and its locks go, only after `invisible_for`.
  void commit(int transaction, Clock::duration invisible_for = {});
  void roll_back(int transaction);

  bool create(const TableName& table, bool keyed = true);
  // A new table with the same columns and keys.
  bool copy(const TableName& from, const TableName& to);
  bool drop(const TableName& table);
  bool rename(const TableName& from, const TableName& to);
  bool add_column(const TableName& table);
  bool drop_added_column(const TableName& table);
  bool rename_secret_column(const TableName& table);
  // As REPLICA IDENTITY FULL or DEFAULT, in PostgreSQL's style.
  bool set_full_identity(const TableName& table, bool full);
  // Makes this column the key, or drops the key. The model still finds rows by their id, so under another key
  // they may only be inserted.
  bool set_key(const TableName& table, std::optional<std::size_t> column);
  // The rest change rows with no row in the log. These two are migrations: one gives every third row a new
  // version, and the other every row.
  bool convert_values(const TableName& table);
  bool add_column_with_default(const TableName& table);
  // The first puts another table in the place of this one, and the second exchanges a partition. The third is
  // a foreign key's cascade in MySQL, and the last leaves no trace at all.
  bool swap(const TableName& table, const Edits& edits);
  bool exchange_partition(const TableName& table, const Edits& edits);
  bool cascade(const TableName& table, const Edits& edits);
  bool edit_silently(const TableName& table, const Edits& edits);

  // Publishes the tables that `wanted` names and no others. Returns those that it has added.
  std::set<TableName> publish(const std::function<bool(const TableName&)>& wanted);
  // Holds back from every reader what is logged from now on, for this long.
  void delay_log(Clock::duration time) { log_delayed_until_ = runtime_.now() + time; }

  Table* find(const TableName& table);
  const Definition* find_by_id(int id) const;
  const std::map<TableName, Table>& tables() const { return tables_; }
  const std::vector<LogEntry>& log() const { return log_; }
  Stamp catalog_revision() const { return catalog_revision_; }
  // Transactions are numbered from 1, in the order in which they begin.
  int last_transaction() const { return last_transaction_; }
  bool is_open(int transaction) const { return open_.contains(transaction); }
  bool has_ended_through(int transaction) const;

  // For the checker. When this key last left the table of this name, or 0.
  Stamp removed_at(const TableName& table, std::int64_t key) const;
  // When the table of this name last came, went, or changed its rows in a way that the log does not carry.
  Stamp disturbed_at(const TableName& table) const;
  // When it last went, by a drop or a rename.
  Stamp vanished_at(const TableName& table) const;
  Stamp last_stamp() const { return last_stamp_; }

  const Style style;
  std::vector<Host> hosts;
  std::size_t primary = 0;           // The host that has the writes, whatever the others claim.
  std::size_t acknowledged = 0;      // The log before it is gone.
  int log_readers_opened = 0;        // Each ends the one before, as taking over a slot does.
  bool gives_full_identity = false;  // To new tables.
  bool offers_storage_order = false;
  Clock::duration time_per_change{};  // In the log.

 private:
  // What the checker needs to know of a name, whichever tables have had it.
  struct History {
    std::map<std::int64_t, Stamp> removed_at;
    Stamp disturbed_at = 0;
    Stamp vanished_at = 0;
  };

  Table* lock_row(int transaction, const TableName& table, std::int64_t key);
  std::optional<StoredRow> row_seen_by(int transaction, const Table& table, std::int64_t key) const;
  void add_write(int transaction, const Table& table, Operation operation, std::optional<StoredRow> before,
                 std::optional<std::int64_t> key_after);
  void note_removals(const Write& write, const Table& table);
  void end(int transaction);
  Table* find_idle(const TableName& table);
  Table& enter(Table table);
  Table take_out(const TableName& table);
  bool redefine(const TableName& table, const std::function<bool(Definition&, Alteration&)>& change);
  void edit_rows(Table& table, const Edits& edits);
  void log_statement(std::vector<Alteration> alterations, std::vector<TableName> stale, Drift drift = {});
  bool migrate(const TableName& table, Drift::Extent extent, const std::function<void(Definition&)>& change);
  void append(LogEntry entry);

  SimulatedRuntime& runtime_;
  Trace& trace_;
  std::map<TableName, Table> tables_;
  std::map<int, std::vector<Write>> open_;  // Until they are visible or rolled back.
  std::vector<LogEntry> log_;
  std::map<TableName, History> histories_;
  Clock::time_point log_delayed_until_;
  Stamp last_stamp_ = 0;
  Stamp catalog_revision_ = 0;
  int last_transaction_ = 0;
  int last_table_id_ = 0;
};

}  // namespace tailrace::sim
