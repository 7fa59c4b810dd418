#pragma once

#include <map>
#include <set>

#include "base/error.h"
#include "connector/registry.h"
#include "base/thread.h"

namespace tailrace::format {

// The registry as keys use it. An Avro key begins with its schema's id, so each schema keeps the id that it
// first had, whatever id the registry would give it now. Any thread may call.
class KeyRegistry final : public Registry {
 public:
  using Ids = std::map<std::string, std::uint32_t>;

  explicit KeyRegistry(Registry& registry) : registry_(registry) {}

  void load(Ids ids);
  // Nothing if they are as they were at the last call.
  std::optional<Ids> take_changed();

  // For a key that a topic holds: if its id is that of a schema with no pinned id, it becomes that. False if
  // the registry does not have it.
  bool learn_from(std::string_view key);

  // Throws Failure if the registry has lost the pinned id.
  std::uint32_t id_of(const std::string& subject, const std::string& schema) override;
  std::optional<std::string> schema_of(std::uint32_t id) override { return registry_.schema_of(id); }

 private:
  Registry& registry_;
  Mutex mutex_;
  Ids ids_ GUARDED_BY(mutex_);
  bool changed_ GUARDED_BY(mutex_) = false;
  std::set<std::string> confirmed_ GUARDED_BY(mutex_);  // Those of ids_ that the registry was seen to have.
  std::map<std::uint32_t, bool> sampled_ GUARDED_BY(mutex_);
  Ids in_topics_ GUARDED_BY(mutex_);  // By the schema's JSON in one spelling.
};

// The error for keys that were written under a schema id which the registry no longer has.
Failure lost_key_id(std::string_view whose);

}  // namespace tailrace::format
