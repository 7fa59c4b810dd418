#include "pipeline/router.h"

#include <fmt/core.h>

#include "base/text.h"
#include "transform/topic_name.h"

namespace tailrace {
namespace {

std::string describe_key(const std::vector<std::string>& names) {
  return names.empty() ? "none" : "(" + join(names, ", ") + ")";
}

[[noreturn]] void throw_key_changed(const TableSchema& table, const TableState& stored) {
  const std::string how =
      stored.key == table.key_names()
          ? "its type or the format settings now give the same key other bytes"
          : fmt::format("it was {} and is now {}", describe_key(stored.key), describe_key(table.key_names()));
  throw Failure(fmt::format("the key of {} changed, so new records would not replace the old ones: {}",
                            table.name.dotted(), how),
                "run `tailrace resync FILE --yes`");
}

}  // namespace

Router::Router(const Settings& settings, const Format& format) : prefix_(settings.name), format_(format) {
  // A table's topic has one more dot.
  if (settings.sink.on_bad_record == BadRecordMode::dead_letter)
    dead_letters_ = {prefix_ + ".dead-letter", false};
}

const Topic& Router::topic_for(const TableSchema& table) {
  const std::string name = topic_name(prefix_, table.name);
  const std::scoped_lock lock(mutex_);
  const Route& route =
      routes_.try_emplace(topic_collision_key(name), Route{table.name, {name, !table.key.empty()}})
          .first->second;
  if (route.table != table.name) {
    throw Failure(fmt::format("the topics of {} and {} collide: Kafka cannot tell {} from {}",
                              route.table.dotted(), table.name.dotted(), route.topic.name, name),
                  "rename one of the tables, or list it under tables.exclude");
  }
  return route.topic;
}

TableState Router::describe(const TablePtr& table) {
  return {.id = table->id,
          .key = table->key_names(),
          .key_signature = format_.encoder_for(table, topic_for(*table))->key_signature()};
}

void Router::expect_keys(const TableStates& tables) {
  const std::scoped_lock lock(mutex_);
  expected_ = tables;
}

std::optional<TableState> Router::expected_of(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  const auto found = expected_.find(table);
  if (found == expected_.end()) return std::nullopt;
  return TableState{found->second.id, found->second.key, found->second.key_signature};
}

void Router::forget_key(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  expected_.erase(table);
}

std::unique_ptr<TableEncoder> Router::encoder_for(const TablePtr& table) {
  auto encoder = unguarded_encoder_for(table);
  return guard_ ? guard_->guard(std::move(encoder), topic_for(*table)) : std::move(encoder);
}

std::unique_ptr<TableEncoder> Router::remover_for(const TablePtr& table) {
  auto encoder = format_.encoder_for(table, topic_for(*table));
  return guard_ ? guard_->guard(std::move(encoder), topic_for(*table)) : std::move(encoder);
}

std::unique_ptr<TableEncoder> Router::unguarded_encoder_for(const TablePtr& table) {
  auto encoder = format_.encoder_for(table, topic_for(*table));
  const std::scoped_lock lock(mutex_);
  const TableState& stored =
      expected_.try_emplace(table->name, TableState{table->id, table->key_names(), encoder->key_signature()})
          .first->second;
  const bool same =
      table->dropped ? stored.key == table->key_names() : stored.key_signature == encoder->key_signature();
  if (!same) throw_key_changed(*table, stored);
  return encoder;
}

}  // namespace tailrace
