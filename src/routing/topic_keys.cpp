#include "routing/topic_keys.h"

#include <fmt/core.h>
#include "base/text.h"
#include "format/keys/key_registry.h"

namespace tailrace {
namespace {

std::string describe_key(const std::vector<std::string>& names) {
  return names.empty() ? "none" : "(" + join(names, ", ") + ")";
}

[[noreturn]] void throw_key_changed(const TableSchema& table, const std::vector<std::string>& before) {
  const std::string how =
      before == table.key_names()
          ? "its type, a rule or the format settings now give the same key other bytes"
          : fmt::format("it was {} and is now {}", describe_key(before), describe_key(table.key_names()));
  const std::string cause = fmt::format(
      "the key of {} changed, so new records would not replace the old ones: {}", table.name.dotted(), how);
  const std::string fix = "run `tailrace resync FILE --yes`";
  if (table.key.empty()) throw KeyLost(cause, fix);
  throw KeyChanged(cause, fix);
}

}  // namespace

void TopicKeys::load(const KeyPins& pins) {
  forms_.load(pins.forms);
  if (format::KeyRegistry* registry = format_.key_registry()) registry->load(pins.registry_ids);
}

void TopicKeys::store_pins(State& state) {
  if (auto forms = forms_.take_changed()) state.edit_key_pins().forms = std::move(*forms);
  format::KeyRegistry* const registry = format_.key_registry();
  if (auto ids = registry ? registry->take_changed() : std::nullopt)
    state.edit_key_pins().registry_ids = std::move(*ids);
}

format::KeyForms::Choice TopicKeys::form_of(const Transform& transform, const Destination& to) {
  const std::optional<Key> key = key_of(transform.table()->name);
  return forms_.choose(format_.context(), *transform.table(), to, transform.key_masks(),
                       key ? std::optional(key->signature) : std::nullopt);
}

void TopicKeys::check(const TableSchema& table, const std::string& signature) {
  std::optional<Key> key = key_of(table.name);
  if (!key) {
    const Lock lock(mutex_);
    key = first_seen_.try_emplace(table.name, Key{table.key_names(), signature}).first->second;
  }
  // The types of a dropped table are not known well enough for a signature, so its key's names must do.
  if (table.dropped ? key->columns != table.key_names() : key->signature != signature)
    throw_key_changed(table, key->columns);
}

std::optional<TopicKeys::Key> TopicKeys::key_of(const TableName& table) const {
  const PublishedTables::Copy tables = tables_.get();
  const Lock lock(mutex_);
  if (const auto seen = first_seen_.find(table); seen != first_seen_.end()) return seen->second;
  const auto stored = tables->find(table);
  if (stored == tables->end()) return std::nullopt;
  return Key{stored->second.key, stored->second.key_signature, stored->second.is_captured()};
}

void TopicKeys::forget(const TableName& table) {
  const Lock lock(mutex_);
  first_seen_.erase(table);
}

}  // namespace tailrace
