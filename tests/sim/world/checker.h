#pragma once

#include <map>
#include <set>
#include <vector>

#include "sim/models/broker.h"
#include "sim/world/event.h"

namespace tailrace::sim {

bool selects(const Settings& settings, const TableName& table);
// The rule that can hide `note` names the tables that begin with t.
bool hides_note(const Settings& settings, const TableName& table);

// Holds each commit against the database's log, and the topics against the tables. It shares no logic with
// the program, and reports to the trace. docs/simulator.md lists the checks.
class Checker {
 public:
  // `settings` are the latest ones, which a running program may not have yet.
  Checker(SimulatedRuntime& runtime, Trace& trace, const Database& database, Broker& broker,
          const Settings& settings);

  void check_log_line(std::string_view line);
  // For when the pipeline has caught up, and has no work left.
  void check_tables(const Settings& settings);

  // How the last records of a table's keys differ from its rows: a line for each key.
  std::vector<std::string> differences(const TableName& table) const;
  // Whether they will be equal once the rest of the log is delivered, with no job's help.
  bool follows_log(const TableName& table, const Settings& settings) const;

  // Whether a last record has a mask where the rules no longer have one. Only a repair sends those rows
  // again.
  bool holds_old_mask(const TableName& table, const Settings& settings) const;

  // Whether migrations are not repaired unasked, and the stored state says that the table needs that.
  bool shows_as_behind(const TableName& table, const Settings& settings) const;

  // Tables that differ for a reason that the manual names, so that they need `verify --repair`.
  std::set<TableName> need_repair;
  // Tables that have been out of the configuration, so that the pipeline may not know that they are gone.
  std::set<TableName> forgotten;

  // When a rule last began or ceased to hide `note`, or to choose rows. Older writes may be sent without it.
  Stamp rules_changed_at = 0;

  // Every committed record that is not a tombstone.
  const std::vector<Event>& events() const { return events_; }
  std::size_t commits() const { return commits_; }

 private:
  // A place in the log: the writes before `write` in this entry, and all earlier entries, lie behind it.
  struct Cursor {
    std::size_t entry = 0;
    std::size_t write = 0;

    auto operator<=>(const Cursor&) const = default;
  };

  using Writes = std::set<std::pair<Stamp, std::int64_t>>;  // Each with its key.

  // What a consumer knows of a key.
  struct KeyState {
    Stamp time = 0;     // The newest write that it has heard of.
    Stamp version = 0;  // Of the last row that it got.
    bool is_live = false;
  };

  void check_commit(const Commit& commit);
  void check_hidden(const Commit& commit);
  void check_changes(const Commit& commit, std::span<const Event> events, Cursor from, Cursor to);
  void check_events(std::span<const Event> events, Writes due, const Writes& skippable);
  void check_split(Cursor to);
  void check_acknowledged();
  void check_partitions(const TableName& table);
  void check_key(const Commit& commit, const Event& event);
  void check_unlogged_delete(const Commit& commit, const Event& event, const KeyState& key);
  bool may_have_ceased_to_match(const Commit& commit, const Event& event, Stamp version) const;
  // The table's rows that the present rules send.
  Rows chosen_rows(const TableName& table) const;
  bool sends_truncate_event(const Settings& settings, const Definition& table) const;
  bool is_compacted(const TableName& table) const;
  std::map<std::int64_t, Stamp> delivered_rows(const TableName& table) const;
  std::set<std::int64_t> differing_keys(const TableName& table) const;
  // Whether a last record has no note in the clear, though no rule for its table hides that.
  bool lacks_note(const TableName& table, const Settings& settings) const;
  bool last_records_hold(const TableName& table, std::string_view text) const;

  SimulatedRuntime& runtime_;
  Trace& trace_;
  const Database& database_;
  Broker& broker_;
  const Settings& settings_;

  std::vector<Event> events_;
  std::size_t commits_ = 0;
  Clock::time_point last_commit_at_;
  std::optional<Cursor> cursor_;  // Nothing while no position is stored.
  std::size_t furthest_entry_ = 0;
  // The program has reported that it hides a `version` in doubt. A record without one then stands for any
  // row.
  bool versions_may_lack_ = false;
  bool notes_may_lack_ = false;  // It has reported that it hides a `note` that no rule names.
  std::set<Stamp> truncates_;    // Those that the stream has come to.
  std::map<TableName, std::map<std::int64_t, KeyState>> consumer_;
};

}  // namespace tailrace::sim
