#include "routing/router.h"

#include <fmt/core.h>
#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include "base/text.h"
#include "routing/borrowed_key.h"
#include "routing/distinct_keys.h"
#include "routing/filter_checks.h"
#include "routing/secrecy.h"
#include "routing/topic_chooser.h"
#include "transform/projection.h"

namespace tailrace {
namespace {

TablePtr bare_table(const TableSchema& table) {
  return std::make_shared<const TableSchema>(TableSchema{.database = table.database, .name = table.name});
}

// For a table that is withheld.
class NoEncoder final : public TableEncoder {
 public:
  void encode(const Change&, Batch&) override {}
  void encode_removal(const Change&, const PastRecord&, Batch&) override {}
};

class TransformingEncoder final : public TableEncoder {
 public:
  TransformingEncoder(std::unique_ptr<Transform> transform, std::unique_ptr<TableEncoder> inner)
      : transform_(std::move(transform)), inner_(std::move(inner)) {}

  void encode(const Change& change, Batch& batch) override {
    if (const Change* shown = transform_->apply(change)) inner_->encode(*shown, batch);
  }

  void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) override {
    inner_->encode_removal(cause, last, batch);
  }

 private:
  std::unique_ptr<Transform> transform_;
  std::unique_ptr<TableEncoder> inner_;
};

}  // namespace

void Router::write_to(Sink& sink) {
  guard_.emplace(sink, format_, topics_.dead_letters());
  if (const PartitionPins* pins = sink.partition_pins()) partition_pins_ = pins;
}

void Router::load(const State& state) {
  hidden().load(state);
  load_keys(state);
}

bool Router::resume(const State& state, const std::vector<TablePtr>& tables) {
  const bool holds = hidden().resume(state, tables);
  load_keys(state);
  return holds;
}

void Router::load_keys(const State& state) {
  keys_.load(state.key_pins());
  stored_partition_pins_.load(state.key_pins());
  field_history_.load(state.tables());
  if (state.checkpoint.position) enter_topics(state.tables());
}

void Router::enter_topics(const TableStates& tables) {
  for (const auto& [name, table] : tables) {
    // A table that is gone matters only if its records may be in a topic that others share.
    const TableRule rule = topics_.rule_for(name);
    const bool may_share = rule.topic_column.empty() && (rule.topic || !settings_.topics.routes.empty());
    if (!table.is_captured() && !may_share) continue;
    const Topic& topic = *topics_.destination_of(name, table.key).topic;
    if (topic.is_chosen) chosen_topics_of(name, topic);
  }
}

Destination Router::destination_of(const TableSchema& table) {
  if (table.kind == TableSchema::Kind::messages) {
    const TopicSettings& own = settings_.topics;
    return own.message_outbox ? topics_.destination_of(own.messages, *own.message_outbox)
                              : topics_.destination_of(own.messages);
  }
  if (table.kind == TableSchema::Kind::statements)
    return topics_.destination_of(settings_.topics.schema_changes);
  Destination to = topics_.destination_of(table.name, topic_key_of(table));
  const Lock lock(mutex_);
  to.table = &*table_names_.insert(table.name.dotted()).first;
  return to;
}

std::vector<const Topic*> Router::topics_of(const TableSchema& table) {
  const Destination to = destination_of(table);
  if (to.outbox != nullptr) return {};
  return to.topic->is_chosen ? chosen_topics_of(table.name, *to.topic) : std::vector{to.topic};
}

// Those that an earlier `topic` chose, and today's cannot, are left as they are, like any former topic.
std::vector<const Topic*> Router::chosen_topics_of(const TableName& table, const Topic& family) {
  std::vector<const Topic*> topics;
  for (const std::string& name : chosen_topics().names_of(table)) {
    if (is_in_family(family.name, name)) topics.push_back(&topics_.chosen_topic(table, family, name));
  }
  return topics;
}

std::set<TableName> Router::find_with_records(const std::vector<TablePtr>& tables, TopicStore& topics) {
  std::multimap<std::string, TableName> writers;
  std::optional<std::set<std::string>> existing;
  for (const TablePtr& table : tables) {
    const Destination to = destination_of(*table);
    if (!to.topic->is_chosen) {
      if (to.outbox == nullptr) writers.emplace(to.topic->name, table->name);
      continue;
    }
    if (!existing) existing = topics.names();
    for (const std::string& topic : *existing) {
      if (is_in_family(to.topic->name, topic)) writers.emplace(topic, table->name);
    }
  }
  std::set<std::string> names;
  for (const auto& [topic, table] : writers) names.insert(topic);
  const std::set<std::string> filled = topics.filled_among(std::move(names));
  std::set<TableName> found;
  for (const auto& [topic, table] : writers) {
    if (filled.contains(topic)) found.insert(table);
  }
  return found;
}

bool Router::has_compacted_topic(const TableSchema& table, const IsCompacted& is_compacted) {
  return std::ranges::any_of(topics_of(table), [&](const Topic* topic) { return is_compacted(topic->name); });
}

bool Router::uses_own_key(const TableName& table) const {
  const TableRule rule = topics_.rule_for(table);
  return !rule.key && rule.outbox == nullptr;
}

std::vector<std::string> Router::topic_key_of(const TableSchema& table) const {
  std::optional<TopicKeys::Key> key = uses_own_key(table.name) ? keys_.key_of(table.name) : std::nullopt;
  return key ? std::move(key->columns) : table.key_names();
}

// A key with the same columns in another order stands for the same rows, so its records keep the old order.
TablePtr Router::in_topic_order(const TablePtr& table) const {
  const std::optional<TopicKeys::Key> key = table->key.size() > 1 ? keys_.key_of(table->name) : std::nullopt;
  const std::vector<std::string> own = table->key_names();
  if (!key || !key->is_listed || key->columns == own || !std::ranges::is_permutation(key->columns, own))
    return table;
  return keyed_by(*table, key->columns);
}

void Router::replace_key(const TablePtr& table) {
  topics_.rekey(table->name, table->key_names());
  keys_.replace(*table, *transformer_.transform_for(table), destination_of(*table));
}

bool Router::lacks_key(const TableSchema& table, const IsCompacted& is_compacted) {
  if ((!table.key.empty() && !keys_.has_stand_in(table)) || !uses_own_key(table.name)) return false;
  if (const std::optional<TopicKeys::Key> key = keys_.key_of(table.name))
    return !key->columns.empty() && !key->signature.empty();
  // An earlier table of this name may have left its topic, or the catalog has shown the key that is to come.
  return topic_for(table).compacted || has_compacted_topic(table, is_compacted);
}

bool Router::is_left_keyless(const TableSchema& table, const IsCompacted& is_compacted) {
  if (!lacks_key(table, is_compacted)) return false;
  const std::optional<TopicKeys::Key> key = keys_.key_of(table.name);
  return !key || !key->may_change || has_compacted_topic(table, is_compacted);
}

Findings Router::withhold(std::vector<TablePtr>& tables, TopicStore* topics) {
  const auto is_compacted = [&](const std::string& topic) {
    return topics != nullptr && topics->is_compacted(topic);
  };
  Findings findings = transformer_.withhold(tables);
  std::ranges::move(withhold_unfit_filters(tables, settings_), std::back_inserter(findings));
  std::erase_if(tables, [&](const TablePtr& table) {
    if (!is_left_keyless(*table, is_compacted)) return false;
    const std::string name = printable(table->name.dotted());
    const std::string& topic = topic_for(*table).name;
    const std::string resync = fmt::format("run `tailrace resync FILE {}`", name);
    if (table->key.empty()) {
      findings.push_back(Finding::warning(
          fmt::format("{} is left out until it has a key, since the records of topic {} have one", name,
                      topic),
          "give it a primary key; or set the topic's cleanup.policy to delete, and " +
              (keys_.key_of(table->name) ? resync : "restart")));
    } else {
      findings.push_back(Finding::warning(
          fmt::format(
              "{} is left out until it has the key ({}) again, since the records of topic {} have that", name,
              printable(join(topic_key_of(*table), ", ")), topic),
          fmt::format("give it that primary key; or {}, to key it by ({})", resync,
                      printable(join(table->key_names(), ", ")))));
    }
    findings.back().left_out = table->name;
    return true;
  });
  return findings;
}

std::string Router::key_signature_of(const TablePtr& table) {
  const std::unique_ptr<Transform> transform = transformer_.transform_for(in_topic_order(table));
  return keys_.form_of(*transform, destination_of(*table)).signature;
}

void Router::refuse_to_withhold(const TableSchema& table) {
  const TableRule rule = hidden().rule_for(table);
  const std::optional<Failure> fault = hidden_key_fault(table, rule);
  const std::optional<TopicKeys::Key> key = fault ? keys_.key_of(table.name) : std::nullopt;
  if (!key) return;
  if (std::ranges::any_of(rule.followed, &TableRule::Followed::is_held))
    throw Failure(
        fmt::format("the log has changes to {} from when a rule hid its key, and that rule has changed",
                    rule.table),
        "put the old names back in the rule, beside the new ones, until the pipeline has caught up");
  if (key->is_captured) throw Failure(fault->what(), fault->fix());
}

std::unique_ptr<TableEncoder> Router::encoder_for(const TablePtr& table, OnDoubt on_doubt) {
  if (table->kind == TableSchema::Kind::rows && !transformer_.withholds(*table)) check_key(table);
  return unchecked_encoder_for(in_topic_order(table), std::move(on_doubt));
}

std::unique_ptr<TableEncoder> Router::keyless_encoder_for(const TableSchema& table) {
  // The key of an earlier table of this name says nothing of this one's rows.
  const std::optional<TopicKeys::Key> key = keys_.key_of(table.name);
  const TablePtr keyed = key && key->owner == table.id ? keyed_by(table, key->columns) : nullptr;
  if (!keyed || transformer_.withholds(*keyed) || key_fit_of(keyed) != KeyFit::same)
    return std::make_unique<NoEncoder>();
  return with_borrowed_key(keyed, unchecked_encoder_for(keyed));
}

std::unique_ptr<TableEncoder> Router::truncate_encoder_for(const TablePtr& table) {
  return unchecked_encoder_for(table);
}

std::unique_ptr<TableEncoder> Router::unchecked_encoder_for(const TablePtr& table, OnDoubt on_doubt) {
  Destination to = destination_of(*table);
  const bool has_rows = table->kind == TableSchema::Kind::rows;
  if (has_rows && transformer_.withholds(*table)) return std::make_unique<NoEncoder>();
  std::unique_ptr<Transform> transform = transformer_.transform_for(table, std::move(on_doubt));
  if (has_rows) {
    transformer_.check_readable(*table);
    to.key_columns = keys_.form_of(*transform, to).columns;
  }
  auto encoder = guarded_encoder_for(transform->table(), to);
  if (!transform->changes_nothing())
    encoder = std::make_unique<TransformingEncoder>(std::move(transform), std::move(encoder));
  return encoder;
}

std::unique_ptr<TableEncoder> Router::remover_for(const TableSchema& table) {
  Destination to = destination_of(table);
  to.secrecy = secrecy_for(table);
  return guarded_encoder_for(bare_table(table), to);
}

std::unique_ptr<format::TableInspector> Router::inspector_for(const TablePtr& table, bool gone) {
  Destination to = destination_of(*table);
  TablePtr shown = bare_table(*table);
  if (!gone) {
    const std::unique_ptr<Transform> transform = transformer_.transform_for(in_topic_order(table));
    to.key_columns = keys_.form_of(*transform, to).columns;
    shown = transform->table();
  }
  to.secrecy = secrecy_for(*table);
  to.stale_fields = field_history_.stale_fields(table->name, to.fields, settings_.format.field_names);
  return std::make_unique<format::TableInspector>(format_.context(), shown, to);
}

std::optional<Secrecy> Router::secrecy_for(const TableSchema& table) const {
  return secrecy_for(table,
                     keying_of(table) == Keying::exact && transformer_.hidden().is_scrubbed(table.name));
}

std::optional<Secrecy> Router::secrecy_for(const TableSchema& table, bool trusts_masks) const {
  return secrecy_of(transformer_.hidden(), field_history_, table, settings_.format.field_names, trusts_masks);
}

std::unique_ptr<TableEncoder> Router::choosing_encoder_for(const TablePtr& shown, const Destination& family) {
  const auto enter = [this, shown, of = family.topic](const std::string& name) -> const Topic& {
    const Topic& topic = topics_.chosen_topic(shown->name, *of, name);
    chosen_topics().add(name, shown->name);
    return topic;
  };
  const auto all = [this, shown, of = family.topic] { return chosen_topics_of(shown->name, *of); };
  const auto encoder_for_one = [this, shown, family](const Topic& topic) {
    Destination to = family;
    to.topic = &topic;
    to.topic_column.clear();
    return guarded_encoder_for(shown, to);
  };
  const auto guard = [this, family](std::unique_ptr<TableEncoder> encoder) {
    return guard_ ? guard_->guard(std::move(encoder), family) : std::move(encoder);
  };
  return make_choosing_encoder(shown, {family, enter, all, encoder_for_one, guard});
}

std::unique_ptr<TableEncoder> Router::guarded_encoder_for(const TablePtr& shown, const Destination& to) {
  if (!to.topic_column.empty()) return choosing_encoder_for(shown, to);
  auto encoder = format_.encoder_for(shown, to);
  if (uses_own_key(shown->name)) encoder = with_distinct_keys(std::move(encoder), *shown, settings_.format);
  return guard_ ? guard_->guard(std::move(encoder), to) : std::move(encoder);
}

}  // namespace tailrace
