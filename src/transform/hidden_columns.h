#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "config/table_rules.h"
#include "state/state.h"

namespace tailrace {

// Keeps what rules hide hidden, through renames of a column or of its table, and in copies of the table. Its
// memory is part of the stored state. Any thread may call, but only the one that follows the log may call
// accept() and alter(): the remembered shapes must not run ahead of the stored position.
class HiddenColumns {
 public:
  using Catalog = std::function<std::vector<ColumnId>(const TableName& table, const std::string& id)>;

  // `settings` must outlive this.
  explicit HiddenColumns(const TableSettings& settings) : rules_(settings) {}

  // Columns that the rules have let go of are no longer hidden.
  void load(const State& state);
  // The same for a pipeline that is starting, with the tables as they are today. If a rule may have moved on
  // to the new name of a column or table, the old name is hidden until release(), and the result is true.
  bool resume(const State& state, const std::vector<TablePtr>& tables);
  // Whether this table of today needs a repair after that backlog, whose rows may lack a column that is sent.
  bool blanks_backlog(const TableSchema& table) const;
  // For when the log has reached the end that it had at the start.
  void release();
  HiddenTables stored() const;
  // These change with stored(), and whenever a column is newly hidden that no rule names.
  std::uint64_t revision() const { return revision_; }
  std::uint64_t hiding_revision() const { return hiding_revision_.load(std::memory_order_relaxed); }

  // From now on, columns that are newly hidden are logged. One that appears with nearly one of these names is
  // hidden too.
  void begin_watching(std::vector<TableRules::IdleName> idle_names);

  // Tables as the catalog has them now, which may be ahead of the log.
  void note_catalog(const std::vector<TablePtr>& tables);
  // The shape that the table has at the log's position. `catalog` is asked about tables of which a new one
  // may be a copy.
  void accept(const TableSchema& shape, const Catalog& catalog = {});
  void alter(const Alteration& alteration, const Catalog& catalog);

  TableRule rule_for(const TableSchema& shape) const;
  // With no shape, columns that are only in doubt in one that the log has yet to reach are not in it.
  TableRule rule_for(const TableName& table) const;
  // The names that the table's columns had when it was last seen, if any of them is hidden.
  std::vector<std::string> known_columns(const TableName& table) const;
  // Whether it has hidden a column before, which is then gone or renamed, and not misspelt.
  bool has_matched(const TableRules::IdleName& idle) const;
  // Whether a statement has the name of a hidden column of any table among its words.
  bool is_mentioned_in(std::string_view statement) const;

  // What the table's records must not hold, as short texts. A topic is scrubbed if all its rows were written
  // under these.
  std::vector<std::string> demands_on(const TableName& table) const;
  bool is_scrubbed(const TableName& table) const;
  void note_scrubbed(const TableName& table, std::vector<std::string> demands);

 private:
  void take_up(const State& state);
  void forget_released();
  HiddenTables::const_iterator find_renamed(const TableSchema& shape) const;
  HiddenTable memory_of(const TableName& table) const;
  HiddenTable memory_of(const TableSchema& shape) const;
  void keep(const TableName& table, HiddenTable memory);
  void keep(const TableSchema& shape, HiddenTable memory);
  void note_today(const TableSchema& shape);
  void ask_catalog(const TableName& table, const Catalog& catalog, std::unique_lock<std::mutex>& lock);
  bool is_new(const TableSchema& shape) const;
  std::vector<std::string> clear_names(const TableSchema& shape, HiddenTable memory) const;
  std::vector<TableName> possible_originals(const TableSchema& shape) const;
  void hide_as_originals_do(const TableSchema& shape, HiddenTable& memory) const;
  void hide_near_misses(const TableSchema& shape, HiddenTable& memory) const;

  const TableRules rules_;
  std::atomic<std::uint64_t> revision_{0};
  std::atomic<std::uint64_t> hiding_revision_{0};

  mutable std::mutex mutex_;
  HiddenTables tables_;
  HiddenTables today_;  // As they would be if the log had reached what the catalog last said.
  std::map<TableName, std::string>
      settled_;  // The ids of the tables that are too old to be taken for copies.
  std::map<TableName, std::uint64_t> listed_;  // A hash of each new table's shape, as note_catalog() had it.
  std::set<TableName> vanished_;  // They went while the log was not followed, perhaps to another name.
  std::vector<TableRules::IdleName> idle_names_;
  bool is_watching_ = false;
};

}  // namespace tailrace
