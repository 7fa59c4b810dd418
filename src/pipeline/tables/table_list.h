#pragma once

#include <vector>

#include "config/settings.h"
#include "connector/source.h"
#include "connector/topic_store.h"
#include "routing/router.h"
#include "state/state.h"

// Keeps the state's list of tables in line with the configuration and the database.
namespace tailrace {

// Throws Failure if this configuration cannot go on from the state.
void check_state_fits(const State& state, const Settings& settings);

// Forgets the tables that left the configuration, and notes which ones are no longer new.
void retire_tables(State& state, const Settings& settings);

struct RosterContext {
  const Settings& settings;
  Router& router;
  TopicStore* topics;            // Null if the sink has none.
  Findings* withheld = nullptr;  // Gets what Router::withhold() says at each look that lists the tables.
};

// The list for a pipeline that has no position yet.
TableStates first_roster(const std::vector<TablePtr>& found, const State& state,
                         const RosterContext& context);

// What has happened to the tables of a pipeline that has a position.
class RosterChange {
 public:
  RosterChange(const TableStates& stored, const std::vector<TablePtr>& found, const RosterContext& context);

  bool is_empty() const { return added_.empty() && altered_.empty() && vanished_.empty(); }

  // To be committed before a table is published or a topic made, after which nothing would show what was
  // missed.
  bool has_doubts() const { return !doubted_.empty(); }
  void note_doubts(State& state) const;

  // Once the log carries the tables that were found.
  void apply(State& state) const;
  const std::vector<const Topic*>& missing_topics() const { return missing_topics_; }

 private:
  struct Altered {
    TableName name;
    TableState now;
    bool stale = false;
  };

  void add(const TablePtr& table, const RosterContext& context, bool has_topic);
  void compare(const TablePtr& table, const TableState& stored, bool lost_topic, Router& router);

  TableStates added_;
  std::vector<Altered> altered_;
  std::vector<TableName> doubted_;
  std::vector<TableName> vanished_;
  std::vector<const Topic*> missing_topics_;
  bool has_topics_;
};

// Looks at the catalog, has the log carry what is new, and passes each step of the state to `commit`, with
// the topics that must exist before it.
using RosterCommit =
    std::function<void(const std::function<void(State&)>&, const std::vector<const Topic*>&)>;
void update_roster(TableWatch& watch, const TableStates& stored, const RosterContext& context,
                   const RosterCommit& commit);

bool has_rows_to_read(const TableStates& tables);

}  // namespace tailrace
