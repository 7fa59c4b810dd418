#include "inspect/event_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/log.h"
#include "format/json/json_text.h"
#include "routing/topic_name.h"

namespace tailrace::inspect {
namespace {

// What the names of an outbox's topics look like. Nothing if they could be any.
std::optional<Pattern> outbox_topics(const OutboxSettings& outbox, const TopicSettings& topics) {
  // It stands for a column's value while the routes are followed, since those take only legal names.
  const std::string any_value = "anyvalue0";
  std::string name = outbox.topic.to;
  for (std::size_t at = name.find('{'); at != std::string::npos; at = name.find('{'))
    name.replace(at, std::min(name.find('}', at), name.size()) - at + 1, any_value);
  name = TopicRoutes(topics.routes).follow(legal_topic(name)).topic;
  for (std::size_t at = name.find(any_value); at != std::string::npos; at = name.find(any_value))
    name.replace(at, any_value.size(), "*");
  if (name.find_first_not_of("*._-") == std::string::npos) return std::nullopt;
  return Pattern(name, Pattern::Of::columns);
}

}  // namespace

EventReader::EventReader(const Settings& settings, const Format& format, Concealer::ShapeFinder find_shape)
    : router_(settings, format, published_), decoder_(format.context()), find_shape_(std::move(find_shape)) {}

void EventReader::load(State state) {
  const auto is_alike = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.status == b.second.status && a.second.key == b.second.key;
  };
  const bool is_same = std::ranges::equal(state.tables(), state_.tables(), is_alike) &&
                       state.hidden() == state_.hidden() && state.key_pins() == state_.key_pins();
  state_ = std::move(state);
  if (is_same) return;
  published_.publish(state_.tables());
  router_.load(state_);
  writers_.clear();
  tables_.clear();
  for (const auto& [name, stored] : state_.tables()) {
    try {
      enter(name, stored);
    } catch (const Failure& failure) {
      // A captured table may have taken a name that collides with the topic of one that is gone.
      if (stored.is_captured()) throw;
      log::debug("{} is passed over: {}", name.dotted(), failure.what());
    }
  }
  // The name of a topic that an earlier rule chose may show a value that is hidden now.
  for (const auto& [topic, chosen] : state_.key_pins().chosen_topics) {
    if (tables_.contains(chosen.table) && !writers_.contains(topic) &&
        router_.topics().may_write_to(chosen.table, topic))
      writers_[topic].tables.push_back(&tables_.at(chosen.table));
  }
}

void EventReader::enter(const TableName& name, const TableState& stored) {
  const TableSchema bare{.name = name};
  const Destination to = router_.destination_of(bare);
  Table& table = tables_[name];
  table.name = name;
  table.is_captured = stored.is_captured();
  table.is_outbox = to.outbox != nullptr;
  if (table.is_outbox) table.topics = outbox_topics(*to.outbox, router_.settings().topics);
  if (table.is_outbox || to.topic->is_chosen) return;
  Writers& writers = writers_[to.topic->name];
  writers.tables.push_back(&table);
  writers.is_shared = writers.is_shared || !to.key_fields.empty();
  if (to.key_fields.empty()) return;
  table.owner.emplace(router_, bare);
  writers.by_key_field.emplace(format::json_string(to.key_fields.back().second), &table);
}

const EventReader::Writers& EventReader::writers_of(std::string_view topic) {
  if (const auto known = writers_.find(topic); known != writers_.end()) return known->second;
  Writers& writers = writers_[std::string(topic)];
  // The brokers' own topics, and those that hold state.
  if (topic.starts_with('_')) return writers;
  for (auto& [name, table] : tables_) {
    if (table.topics && table.topics->matches(topic)) writers.tables.push_back(&table);
  }
  return writers;
}

std::vector<TableName> EventReader::tables_of(std::string_view topic) {
  std::vector<TableName> names;
  for (const Table* table : writers_of(topic).tables) names.push_back(table->name);
  return names;
}

EventReader::Table* EventReader::owner_by_key(const Writers& writers, const FeedRecord& record) const {
  if (!record.key) return nullptr;
  auto [first, last] = std::pair(writers.by_key_field.begin(), writers.by_key_field.end());
  if (const std::optional<Fields> fields = fields_of(event_.key); fields && !fields->empty())
    std::tie(first, last) = writers.by_key_field.equal_range(fields->back().value);
  Table* found = nullptr;
  for (; first != last; ++first) {
    if (!first->second->owner->may_own(*record.key)) continue;
    if (found != nullptr) return nullptr;
    found = first->second;
  }
  return found;
}

bool EventReader::is_repeated_delete(const FeedRecord& record) {
  const bool is_delete_event = event_.op == Event::Op::remove && record.value && record.key;
  if (!is_delete_event && last_deletes_.empty()) return false;
  const std::pair place(std::string(record.topic), record.partition);
  const auto last = last_deletes_.extract(place);
  if (is_delete_event) last_deletes_[place] = *record.key;
  return !record.value && !last.empty() && record.key == last.mapped();
}

void EventReader::conceal(Table& table, std::int64_t written_at_ms) {
  if (!table.concealer) table.concealer.emplace(router_, state_, table.name, find_shape_);
  table.concealer->conceal(event_, written_at_ms);
}

const Event* EventReader::read(const FeedRecord& record) {
  const Writers& writers = writers_of(record.topic);
  met_unknown_table_ = writers.tables.empty();
  if (writers.tables.empty()) return nullptr;
  const bool is_shared = writers.is_shared || writers.tables.size() > 1;
  Table* owner = is_shared ? nullptr : writers.tables.front();
  std::optional<TableName> unknown;

  if (writers.tables.front()->is_outbox) {
    decoder_.decode_outbox(record, event_);
    if (event_.header("id") == nullptr) return nullptr;
  } else {
    const RecordDecoder::Origin origin = decoder_.decode_row(record, event_);
    if (is_repeated_delete(record)) return nullptr;
    if (is_shared && !origin.pipeline.empty() && origin.pipeline != router_.settings().name) return nullptr;
    if (is_shared && !origin.table.schema.empty() && !origin.table.table.empty()) {
      const auto named = tables_.find(origin.table);
      if (named == tables_.end()) unknown = origin.table;
      if (named != tables_.end()) owner = &named->second;
    } else if (is_shared) {
      owner = owner_by_key(writers, record);
    }
    met_unknown_table_ = unknown || (owner == nullptr && writers.is_shared);
  }

  if (owner != nullptr) {
    event_.table = owner->name.dotted();
    conceal(*owner, record.time_ms);
  } else if (unknown) {
    event_.table = unknown->dotted();
    Concealer(router_, state_, *unknown, [](const TableName&) { return nullptr; }).conceal(event_, 0);
  }
  // In doubt, the rules of all the topic's tables apply. One that is gone may be another's former name.
  if (owner == nullptr || !owner->is_captured) {
    for (Table* table : writers.tables) conceal(*table, record.time_ms);
  }
  return &event_;
}

std::optional<TableName> find_table(const std::vector<TableName>& tables, const std::string& name) {
  if (const auto exact = std::ranges::find(tables, name, &TableName::dotted); exact != tables.end())
    return *exact;
  std::optional<TableName> found;
  for (const TableName& table : tables) {
    if (table.table != name) continue;
    if (found)
      throw UsageError(fmt::format("{} could be {} or {}", name, found->dotted(), table.dotted()),
                       "name it as schema.table");
    found = table;
  }
  return found;
}

TableName stored_table(const Settings& settings, const State& state, const std::string& name) {
  for (const bool is_gone : {false, true}) {
    std::vector<TableName> tables;
    for (const auto& [table, stored] : state.tables()) {
      if ((stored.status == TableStatus::gone) == is_gone) tables.push_back(table);
    }
    if (std::optional<TableName> found = find_table(tables, name)) return std::move(*found);
  }
  throw UsageError(fmt::format("pipeline {} does not capture a table {}", settings.name, name),
                   "name it as schema.table; `tailrace status FILE --json` lists the tables");
}

}  // namespace tailrace::inspect
