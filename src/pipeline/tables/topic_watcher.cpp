#include "pipeline/tables/topic_watcher.h"

#include <algorithm>
#include <iterator>
#include <set>

namespace tailrace {

TableEvents TopicWatcher::find_inherited(const std::vector<TablePtr>& found) {
  TableEvents events;
  if (topics_ == nullptr) return events;
  const std::set<std::string> existing = topics_->names();
  router_.topics().topics_of(found);  // All are entered first, so that it is known which topics are shared.
  for (const TablePtr& table : found) {
    const Topic& topic = router_.topic_for(*table);
    if (!existing.contains(topic.name) || router_.keying_of(*table) != Keying::exact ||
        !router_.topics().tells_keys_apart(topic, table->name))
      continue;
    if (std::ranges::any_of(topics_->readable_ends(topic.name), [](std::int64_t end) { return end > 0; }))
      events.emplace_back(table_event::TopicInherited{table->name});
  }
  return events;
}

TableEvents TopicWatcher::identify(const TableStates& tables) {
  const std::vector<Watched> watched = ask_for_ids(captured_among(tables));
  for (const Watched& each : watched) {
    if (settings_.sink.create_topics && each.topic->compacted &&
        is_another_topic(each.stored_id, each.id.value_or("")))
      topics_->compact(each.topic->name);
  }
  return events_for(watched);
}

TableEvents TopicWatcher::with_topic_ids(TableEvents events) {
  std::vector<Watched> watched;
  for (const TableEvent& event : events) {
    if (const auto* found = std::get_if<table_event::Found>(&event))
      add(found->table, found->facts.key, {}, watched);
    // Any other change leaves a topic that was made again to look().
    const auto* changed = std::get_if<table_event::Changed>(&event);
    if (changed != nullptr && !changed->why_stale.empty())
      add(changed->table, changed->facts.key, {}, watched);
  }
  std::ranges::move(events_for(ask_for_ids(std::move(watched))), std::back_inserter(events));
  return events;
}

TableEvents TopicWatcher::look(const TableStates& tables) {
  const std::vector<Watched> watched = ask_for_ids(captured_among(tables));
  for (const Watched& each : watched) {
    // A start refuses a missing topic that it may not make, so that one is left until somebody has made it.
    if (each.id ? is_another_topic(each.stored_id, *each.id) : settings_.sink.create_topics)
      throw topic_replaced(each.topic->name);
  }
  return events_for(watched);
}

void TopicWatcher::add(const TableName& table, const std::vector<std::string>& key,
                       const std::string& stored_id, std::vector<Watched>& watched) {
  if (topics_ == nullptr) return;
  const Destination to = router_.topics().destination_of(table, key);
  if (to.outbox == nullptr) watched.push_back({table, to.topic, stored_id});
}

std::vector<TopicWatcher::Watched> TopicWatcher::captured_among(const TableStates& tables) {
  std::vector<Watched> watched;
  for (const auto& [name, table] : tables) {
    if (table.is_captured()) add(name, table.key, table.topic_id, watched);
  }
  return watched;
}

std::vector<TopicWatcher::Watched> TopicWatcher::ask_for_ids(std::vector<Watched> watched) {
  if (watched.empty()) return watched;
  std::set<std::string> names;
  for (const Watched& each : watched) names.insert(each.topic->name);
  const TopicIds ids = topics_->ids(names);
  for (Watched& each : watched) {
    if (const auto id = ids.find(each.topic->name); id != ids.end()) each.id = id->second;
  }
  return watched;
}

TableEvents TopicWatcher::events_for(const std::vector<Watched>& watched) {
  TableEvents events;
  for (const Watched& each : watched) {
    if (each.id && !each.id->empty() && *each.id != each.stored_id)
      events.emplace_back(table_event::TopicSeen{each.table, *each.id});
  }
  return events;
}

}  // namespace tailrace
