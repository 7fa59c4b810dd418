#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/interface.h"
#include "connector/finding.h"
#include "connector/table_reader.h"
#include "model/change.h"
#include "state/state.h"

namespace tailrace {

struct LogEvent {
  enum class Kind : std::uint8_t {
    begin,
    change,
    commit,
    quiet,     // Nothing to hand over just now. The position may have moved.
    finished,  // The position is the end that was asked for.
    stale,     // Rows of `table` have changed in a way that the log does not spell out.
    altered,   // A statement has defined or renamed a table, selected or not. It comes before its own change.
  };

  Kind kind = Kind::quiet;
  const Change* change = nullptr;
  const TableName* table = nullptr;
  const Alteration* alteration = nullptr;
  const Drift* drift = nullptr;  // stale: how, if more is known than a default Drift says.
};

// Committed transactions, in commit order, with the changes of the selected tables. For one thread.
class LogReader : public Interface {
 public:
  // Returns within about `wait`, even while it passes over changes that are not selected.
  virtual LogEvent next(Milliseconds wait) = 0;

  // Every transaction before this position has been handed over whole. Only the open one lies after it.
  virtual Position position() const = 0;

  // Of the open transaction. The same whenever the log is read again.
  virtual std::string transaction_id() const = 0;
  // What Debezium calls the transaction of the last change or commit; empty for a change that is in none.
  virtual std::string transaction_label() const = 0;

  // Whether the position is at or past one that Source::log_end() or TableReader::log_end() gave.
  virtual bool has_reached(const Position& position) const = 0;

  // The sink has committed this position: the database may forget the log before it.
  virtual void acknowledge(const Position& position) = 0;

  // Keeps the connection open. It is called every wait_slice while next() is not being called.
  virtual void keep_alive() = 0;

  // Whether the server has sent anything since the last call. A sound one does so about once a second.
  virtual bool take_sign_of_life() { return true; }

  // Has the present call of next(), or else the following one, return without waiting on. Any thread may
  // call, if can_wake() holds. An idle stream then need not look up every wait_slice.
  virtual void wake() {}
  virtual bool can_wake() const { return false; }

  // The columns that the catalog has now for the table of this id, or where there are no ids of this name.
  // Empty if it is gone. It waits for no lock.
  virtual std::vector<ColumnId> columns_today(const TableName& /*table*/, const std::string& /*id*/) {
    return {};
  }
};

// A snapshot cannot be begun without holding the database's writers up.
class SnapshotUnavailable : public Outage {
 public:
  using Outage::Outage;
};

// Reads key ranges of a snapshot, one after another. For one thread.
class RangeReader : public Interface {
 public:
  virtual void start(const TableName& table, const KeyRange& range) = 0;

  // The next row in key order, or null at the end of the range.
  virtual const Change* next() = 0;

  // The key of the row that next() last returned.
  virtual KeyCursor cursor() const = 0;
};

// The rows that were true at one position. Where it can no longer give them, it throws Outage.
class Snapshot : public Interface {
 public:
  using Table = TableDescription;

  virtual Position position() const = 0;

  virtual Table describe(const TableName& table) = 0;

  // Distinct keys in rising order that cut a keyed table into at most `ranges_max` ranges of like size.
  virtual std::vector<KeyCursor> split(const TableName& table, std::size_t ranges_max) = 0;

  // Any thread may call, once for each worker.
  virtual std::unique_ptr<RangeReader> open_reader() = 0;

  // Called about every wait_slice. Gives the read up if it holds up the database's own work.
  virtual void watch() = 0;

  // A read with no row, for an event about a whole table.
  virtual Change blank_read() const = 0;
};

// Notices tables that come, go or change while the log is followed. For one thread.
class TableWatch : public Interface {
 public:
  // The tables to capture now, as Source::discover() lists them; nothing if the catalog is as it was last
  // time.
  virtual std::optional<std::vector<TablePtr>> look(const TableStates& stored) = 0;

  // Has the log carry the tables that look() listed.
  virtual void capture() = 0;

  // What keeps tables out of the log until an operator acts, as look() last found it.
  virtual Findings obstacles() const { return {}; }

  // All that look() last found. Finding::left_out marks those that keep a selected table from being captured.
  virtual Findings findings() const { return {}; }
  // As Source::locked_tables(), for the last look().
  virtual std::vector<TableName> locked_tables() const { return {}; }
};

// A connection to the database, for one attempt. It outlives what it opens.
class Source : public Interface {
 public:
  // Proves that the log continues from the stored position, and lists the tables to capture. Changes nothing.
  // Under Checkpoint::resync there is no position, and none is taken from the settings or from the database.
  virtual std::vector<TablePtr> discover(const State& state) = 0;
  // The stored tables that discover() did not list because a lock hides their definitions. They are not gone.
  virtual std::vector<TableName> locked_tables() const { return {}; }

  // Makes in the database what capture needs. Before it makes anything, it notes that in `checkpoint.source`
  // and calls `save`. It may set a missing position, after its last call of `save`.
  virtual void attach(Checkpoint& checkpoint, const std::function<void()>& save) = 0;

  // A pipeline with no position yet calls one of these two, and can then read the log from the position it
  // gives.
  virtual std::unique_ptr<Snapshot> open_snapshot() = 0;
  virtual Position begin_log() = 0;

  // A position after everything that is committed now, which the reader is sure to reach.
  virtual Position log_end() = 0;

  virtual std::unique_ptr<LogReader> open_log(const Position& from, const std::optional<Position>& until) = 0;

  // Each of these has a connection of its own. Any thread may call, once attach() has returned.
  virtual std::unique_ptr<TableReader> open_table_reader() = 0;
  virtual std::unique_ptr<TableWatch> watch_tables() = 0;

  // A stored definition without any value that today's rules may hide, such as an enum's labels.
  virtual std::string without_values(const TableName& /*table*/, const std::string& definition) const {
    return definition;
  }

  // Throws Outage if this server should no longer be read. The source may then have interrupted its own
  // waits.
  virtual void confirm() const {}
};

struct SourceReport {
  Findings findings;
  std::vector<TablePtr> tables;  // Those that would be captured.
  // Those with a new key whose name another table takes in the backlog, if the database has no ids to show
  // it.
  std::vector<TableName> replaced;
};

struct SourceLag {
  std::optional<std::uint64_t> behind_bytes;    // Log written after the stored position.
  std::optional<std::uint64_t> retained_bytes;  // Log that the database keeps for this pipeline.
  std::optional<std::uint64_t> room_bytes;      // How much more it will keep, if it has a limit,
  std::optional<std::uint64_t> retention_s;     // or for how long.
  std::optional<Finding> wait;  // What the database waits for before it can give the pipeline its log.
};

using SourceCounters = std::map<std::string, std::uint64_t>;

// A kind of database, configured. Waits end with Interrupted when their stop token fires.
class SourceConnector : public Interface {
 public:
  virtual const SourceInfo& info() const = 0;

  virtual std::unique_ptr<Source> connect(std::stop_token stop) = 0;

  // These change nothing. `state` is null if the sink could not be asked.
  virtual SourceReport check(const State* state, const std::stop_token& stop) = 0;
  virtual SourceLag lag(const Checkpoint& checkpoint, const std::stop_token& stop) = 0;

  // For a process that does not follow the log.
  virtual std::unique_ptr<TableReader> open_table_reader(const State& state, std::stop_token stop) = 0;
  virtual bool is_at_or_past(const Position& position, const Position& other) const = 0;

  // What only this kind of database counts for the metrics, by name. Any thread may call, as it may call
  // lag().
  virtual SourceCounters counters() const { return {}; }

  // Removes what the checkpoint says was made, and returns a line for each thing removed or left.
  virtual std::vector<std::string> drop(const Checkpoint& checkpoint, const std::stop_token& stop) = 0;
};

}  // namespace tailrace
