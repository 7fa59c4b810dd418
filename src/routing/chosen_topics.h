#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/thread.h"
#include "state/state.h"

namespace tailrace {

// Remembers the topics that columns' values have chosen, so that all of a table's records can be found again.
// Any thread may call.
class ChosenTopics {
 public:
  using All = std::map<std::string, KeyPins::ChosenTopic>;

  // Adds those of the state. A command that runs beside the pipeline calls it again to learn of new ones.
  void load(const KeyPins& pins);
  // Brings the state up to date. A topic must be committed with, or before, its first record. For the state's
  // owner.
  void store(State& state);

  // Throws Failure if there are too many.
  void add(const std::string& topic, const TableName& table);
  void set_id(const std::string& topic, const std::string& id);
  // For a topic that was deleted. Call it before there is any encoder, since one would not add it again.
  void forget(const std::string& topic);

  std::vector<std::string> names_of(const TableName& table) const;
  All all() const;

 private:
  mutable Mutex mutex_;
  All topics_ GUARDED_BY(mutex_);
  std::set<std::string> changed_ GUARDED_BY(mutex_);
  std::uint64_t revision_seen_ GUARDED_BY(mutex_) = 0;
};

}  // namespace tailrace
