#include "routing/chosen_topics.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"

namespace tailrace {

void ChosenTopics::load(const KeyPins& pins) {
  const Lock lock(mutex_);
  topics_.insert(pins.chosen_topics.begin(), pins.chosen_topics.end());
}

void ChosenTopics::store(State& state) {
  const Lock lock(mutex_);
  // The sink puts in a topic's id when it first writes to it.
  if (std::exchange(revision_seen_, state.tables_revision()) != state.tables_revision()) {
    for (const auto& [name, stored] : state.key_pins().chosen_topics) {
      const auto own = topics_.find(name);
      if (own != topics_.end() && own->second.id.empty()) own->second.id = stored.id;
    }
  }
  for (const std::string& name : std::exchange(changed_, {})) {
    if (const auto own = topics_.find(name); own != topics_.end()) {
      state.edit_key_pins().chosen_topics[name] = own->second;
    } else {
      state.edit_key_pins().chosen_topics.erase(name);
    }
  }
}

void ChosenTopics::add(const std::string& topic, const TableName& table) {
  constexpr std::size_t topics_max = 2000;
  const Lock lock(mutex_);
  const auto known = topics_.find(topic);
  if (known != topics_.end() && known->second.table == table) return;
  if (known == topics_.end() && topics_.size() >= topics_max) {
    throw Failure(
        fmt::format("it needs topic {}, but columns have chosen {} topics already", topic, topics_max),
        "choose by a column with fewer values, or delete the topics that no row needs any more");
  }
  topics_[topic].table = table;
  changed_.insert(topic);
}

void ChosenTopics::set_id(const std::string& topic, const std::string& id) {
  const Lock lock(mutex_);
  topics_.at(topic).id = id;
  changed_.insert(topic);
}

void ChosenTopics::forget(const std::string& topic) {
  const Lock lock(mutex_);
  topics_.erase(topic);
  changed_.insert(topic);
}

std::vector<std::string> ChosenTopics::names_of(const TableName& table) const {
  const Lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, topic] : topics_) {
    if (topic.table == table) names.push_back(name);
  }
  return names;
}

ChosenTopics::All ChosenTopics::all() const {
  const Lock lock(mutex_);
  return topics_;
}

}  // namespace tailrace
