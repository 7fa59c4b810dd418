#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include <set>
#include "connector/finding.h"
#include "format/format.h"
#include "format/keys/key_forms.h"
#include "format/table_inspector.h"
#include "routing/record_guard.h"
#include "routing/topic_map.h"
#include "state/state.h"
#include "transform/hidden_columns.h"
#include "transform/projection.h"

namespace tailrace {

// A table whose topic has keys has none now. It may be about to get its key back, or to be left out.
class KeyLost : public Failure {
 public:
  using Failure::Failure;
};

// The account may not select a column that records show.
class Unreadable : public Failure {
 public:
  using Failure::Failure;
};

// Gives each table its encoders, as the rules have it. It must outlive the sink. Any thread may call.
class Router {
 public:
  Router(const Settings& settings, const Format& format)
      : settings_(settings), format_(format), topics_(settings), hidden_(settings.tables) {}

  // From now on encoder_for() applies sink.on_bad_record. Call it before other threads call anything.
  void write_to(Sink& sink) { guard_.emplace(sink, format_, topics_.dead_letters()); }

  // Takes up what the state remembers of hidden columns and of keys. Call it before other threads call
  // anything.
  void load(const State& state);
  // The same for a pipeline that is starting: see HiddenColumns::resume().
  bool resume(const State& state, const std::vector<TablePtr>& tables);
  // Takes out the tables that can have no records, since their key may be a hidden column, and says why. That
  // does not stop the others, as a rule that names a key column would.
  Findings withhold(std::vector<TablePtr>& tables) const;
  bool withholds(const TableSchema& table) const;
  // Throws if withholding a table that was captured would lose its changes in silence.
  void refuse_to_withhold(const TableSchema& table);
  // Puts into the state what has been settled about keys since the last call. It must be committed with, or
  // before, the first record that has such a key.
  void store_key_pins(State& state);

  // Where the log ended at the start, while columns are hidden only until there. For the stream's thread.
  std::optional<Position>& hiding_held_until() { return hiding_held_until_; }

  HiddenColumns& hidden() { return hidden_; }
  TopicMap& topics() { return topics_; }
  const Format& format() const { return format_; }
  Destination destination_of(const TableSchema& table);
  const Topic& topic_for(const TableSchema& table) { return *destination_of(table).topic; }
  Keying keying_of(const TableSchema& table) const {
    return topics_.keying_of(table.name, table.key_names());
  }

  // Throws Failure if the table's rule does not fit it.
  Projection projection_of(const TablePtr& table) const;

  // The columns that records show as they are.
  std::vector<std::string> clear_columns(const TablePtr& table) const;
  // What becomes of each column, to tell whether that has changed.
  std::vector<std::string> treatments(const TablePtr& table) const;
  // Throws Unreadable.
  void check_readable(const TablePtr& table) const;
  // What the state says of a table when its capture begins.
  TableState describe(const TablePtr& table);
  bool hides_any(const TableName& table, const std::vector<std::string>& columns) const;

  // The keys that the topics hold already.
  void expect_keys(const TableStates& tables);
  // Its topic holds no keys any more.
  void forget_key(const TableName& table);
  // Nothing if no record of it was ever made.
  std::optional<TableState> expected_of(const TableName& table);
  // Throws Failure if the table's key is no longer the one in its topic.
  void check_key(const TablePtr& table);

  // It checks the key too.
  std::unique_ptr<TableEncoder> encoder_for(const TablePtr& table);
  // For removing keys, whichever kind the topic holds.
  std::unique_ptr<TableEncoder> remover_for(const TableSchema& table);
  // For the table as its projection shows it; or with `gone`, for one of which only the name is left.
  std::unique_ptr<format::TableInspector> inspector_for(const TablePtr& table, bool gone = false);

 private:
  void load_keys(const State& state);
  format::KeyForms::Choice key_form_of(const TableSchema& table, const Projection& projection);
  std::optional<Secrecy> secrecy_for(const TableSchema& table) const;
  std::unique_ptr<TableEncoder> guarded_encoder_for(const TablePtr& shown, const Destination& to);

  const Settings& settings_;
  const Format& format_;
  TopicMap topics_;
  HiddenColumns hidden_;
  std::optional<Position> hiding_held_until_;
  format::KeyForms key_forms_;
  std::optional<RecordGuard> guard_;
  std::mutex mutex_;
  TableStates expected_;
  std::set<std::string> table_names_;  // Records point to them.
};

}  // namespace tailrace
