#pragma once

#include "connector/topic_store.h"
#include "pipeline/tables/table_event.h"
#include "routing/router.h"

namespace tailrace {

// Finds the tables whose topics are not the ones that this pipeline has filled: those that were deleted or
// made again, and those that had records before the pipeline began. For one thread.
//
// A topic's id must be stored before its table is read. A topic that was made again between the read and the
// first look would otherwise pass for the one that has the rows.
class TopicWatcher {
 public:
  // `topics` is null if the sink has none. Then there is never an event.
  TopicWatcher(const Settings& settings, Router& router, TopicStore* topics)
      : settings_(settings), router_(router), topics_(topics) {}

  // For a start with no position, before the topics are made: TopicInherited for those that have records.
  TableEvents find_inherited(const std::vector<TablePtr>& found);

  // For a start, once the topics are made: TopicSeen for each table whose topic's id is not the stored one.
  // It has a topic that was made again compacted, since one that a consumer's request makes is not. A
  // table whose column chooses its topics gets WentStale if one of those is missing, or was made again.
  TableEvents identify(const TableStates& tables);
  // These events, and TopicSeen for the tables that they capture, whose topics must exist by now.
  TableEvents with_topic_ids(TableEvents events);

  // Like identify(), beside the stream. It throws Outage if a topic is gone or has another id, so that the
  // next attempt makes it, orders its repair, and writes to it with a new producer.
  TableEvents look(const TableStates& tables);

 private:
  struct Watched {
    TableName table;
    const Topic* topic = nullptr;
    std::string stored_id;
    std::optional<std::string> id;  // Nothing if the topic does not exist.
  };

  void identify_chosen(const TableStates& tables, TableEvents& events);
  void look_at_chosen(const TableStates& tables);
  bool is_in_use(const std::string& chosen, const TableName& table, const TableStates& tables);
  void add(const TableName& table, const std::vector<std::string>& key, const std::string& stored_id,
           std::vector<Watched>& watched);
  std::vector<Watched> ask_for_ids(std::vector<Watched> watched);
  std::vector<Watched> captured_among(const TableStates& tables);
  static TableEvents events_for(const std::vector<Watched>& watched);

  const Settings& settings_;
  Router& router_;
  TopicStore* topics_;
};

}  // namespace tailrace
