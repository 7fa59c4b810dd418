#pragma once

#include <functional>
#include "connector/source.h"
#include "connector/topic_store.h"
#include "pipeline/tables/drift.h"
#include "pipeline/tables/table_event.h"
#include "routing/router.h"

namespace tailrace {

// Finds the events that bring the stored tables in line with the configuration and the database's catalog.

// Throws Failure if this configuration cannot go on from the state.
void check_state_fits(const State& state, const Settings& settings);

// The events that follow from the configuration alone, at a start.
TableEvents events_at_start(const TableStates& stored, const Settings& settings);

// The requests from offset `read` on, as TopicStore::receive() gives them.
TableEvents receive_requests(TopicStore& topics, std::int64_t& read, Router& router);

table_event::Facts facts_of(const TablePtr& table, Router& router);

// How the topic may differ from the table that the catalog lists now, if it may.
std::optional<Drift> drift_of(const TableSchema& table, const TableState& stored, Router& router);

struct CatalogChanges {
  // These must be committed before a table is published or a topic is made, since after that nothing would
  // show that anything was missed.
  TableEvents gaps;
  // These may be committed once the log carries the tables, and the missing topics are made.
  TableEvents events;
  std::vector<const Topic*> missing_topics;
};

// Compares the tables that the catalog lists with those that are stored. For one thread.
class CatalogComparer {
 public:
  // `topics` is null if the sink has none.
  CatalogComparer(const Settings& settings, Router& router, TopicStore* topics)
      : settings_(settings), router_(router), topics_(topics), policy_(settings, router, topics != nullptr) {}

  // For a pipeline that has no position yet.
  TableEvents begin_with(const std::vector<TablePtr>& found, const State& state);

  // For a pipeline that has one. The `locked` tables stay as they are stored.
  CatalogChanges compare(const TableStates& stored, const std::vector<TablePtr>& found,
                         const std::vector<TableName>& locked = {});

  // Looks at the catalog, has the log carry what is new, and passes the events to `commit`, each time with
  // the topics that must exist before them.
  using Commit = std::function<void(const TableEvents&, const std::vector<const Topic*>&)>;
  void follow(TableWatch& watch, const TableStates& stored, const Commit& commit);

  // A warning for each table that follow() last left out, since its key may be a hidden column.
  const Findings& withheld() const { return withheld_; }

 private:
  void add_new_table(const TablePtr& table, bool inherits_records, TableEvents& events);
  bool skips_first_read(const TableSchema& table) const;
  void note_gap(const TableSchema& table, const char* reason, TableEvents& events) const;
  void compare_known(const TablePtr& table, const TableState& stored, bool lost_topic,
                     CatalogChanges& changes);
  bool is_new(const TableSchema& table, const TableStates& stored) const;
  std::set<const Topic*> find_missing_topics(const std::vector<TablePtr>& found);
  std::set<TableName> find_with_records(const std::vector<TablePtr>& found,
                                        const std::function<bool(const TableSchema&)>& matters);
  void note_empty_topic(const TableSchema& table);

  const Settings& settings_;
  Router& router_;
  TopicStore* topics_;
  RepairPolicy policy_;
  Findings withheld_;
};

}  // namespace tailrace
