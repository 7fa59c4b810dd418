#include "pipeline/tables/topic_watcher.h"

#include <algorithm>
#include <iterator>
#include <set>

namespace tailrace {
namespace {

std::set<std::string> names_in(const ChosenTopics::All& chosen) {
  std::set<std::string> names;
  for (const auto& [name, topic] : chosen) names.insert(names.end(), name);
  return names;
}

}  // namespace

TableEvents TopicWatcher::find_inherited(const std::vector<TablePtr>& found) {
  TableEvents events;
  if (topics_ == nullptr) return events;
  const std::set<std::string> existing = topics_->names();
  router_.topics().topics_of(found);  // All are entered first, so that it is known which topics are shared.
  std::vector<TablePtr> heirs;
  for (const TablePtr& table : found) {
    const Topic& topic = router_.topic_for(*table);
    if ((!topic.is_chosen && !existing.contains(topic.name)) || router_.keying_of(*table) != Keying::exact ||
        !router_.topics().tells_keys_apart(topic, table->name))
      continue;
    heirs.push_back(table);
  }
  for (const TableName& table : router_.find_with_records(heirs, *topics_))
    events.emplace_back(table_event::TopicInherited{table});
  return events;
}

TableEvents TopicWatcher::identify(const TableStates& tables) {
  const std::vector<Watched> watched = ask_for_ids(captured_among(tables));
  for (const Watched& each : watched) {
    if (settings_.sink.create_topics && each.topic->compacted &&
        is_another_topic(each.stored_id, each.id.value_or("")))
      topics_->compact(each.topic->name);
  }
  TableEvents events = events_for(watched);
  identify_chosen(tables, events);
  return events;
}

// A chosen topic that is missing is forgotten, and made again only if a row still belongs there.
void TopicWatcher::identify_chosen(const TableStates& tables, TableEvents& events) {
  const ChosenTopics::All chosen = router_.chosen_topics().all();
  if (topics_ == nullptr || chosen.empty()) return;
  const TopicIds ids = topics_->ids(names_in(chosen));
  for (const auto& [name, stored] : chosen) {
    const auto id = ids.find(name);
    if (id == ids.end()) {
      router_.chosen_topics().forget(name);
    } else if (!id->second.empty() && id->second != stored.id) {
      router_.chosen_topics().set_id(name, id->second);
    }
    if ((id != ids.end() && !is_another_topic(stored.id, id->second)) ||
        !is_in_use(name, stored.table, tables))
      continue;
    const Topic& family = *router_.topics().destination_of(stored.table, tables.at(stored.table).key).topic;
    if (id != ids.end() && settings_.sink.create_topics && family.compacted) topics_->compact(name);
    events.emplace_back(
        table_event::WentStale{stored.table, Drift{.reason = "one of its topics was deleted"}});
  }
}

void TopicWatcher::look_at_chosen(const TableStates& tables) {
  const ChosenTopics::All chosen = router_.chosen_topics().all();
  if (topics_ == nullptr || chosen.empty()) return;
  const TopicIds ids = topics_->ids(names_in(chosen));
  for (const auto& [name, stored] : chosen) {
    const auto id = ids.find(name);
    if (stored.id.empty()) {  // It may be about to be made.
      if (id != ids.end() && !id->second.empty()) router_.chosen_topics().set_id(name, id->second);
    } else if ((id == ids.end() || is_another_topic(stored.id, id->second)) &&
               is_in_use(name, stored.table, tables)) {
      throw topic_replaced(name);
    }
  }
}

bool TopicWatcher::is_in_use(const std::string& chosen, const TableName& table, const TableStates& tables) {
  const auto found = tables.find(table);
  return found != tables.end() && found->second.is_captured() && router_.topics().may_write_to(table, chosen);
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
  look_at_chosen(tables);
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
  if (to.outbox == nullptr && !to.topic->is_chosen) watched.push_back({table, to.topic, stored_id});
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
