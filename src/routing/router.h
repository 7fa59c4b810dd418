#pragma once

#include <functional>
#include <set>
#include "format/format.h"
#include "format/table_inspector.h"
#include "routing/field_history.h"
#include "routing/outbox_ledger.h"
#include "routing/record_guard.h"
#include "routing/topic_keys.h"
#include "routing/topic_map.h"
#include "transform/transformer.h"

namespace tailrace {

// Gives each table its encoder: the transform of its rule, then the format with its topic and key, then the
// sink's limits. It must outlive the sink. Any thread may call.
class Router {
 public:
  // Whether a topic exists and is compacted, so that it takes no record without a key.
  using IsCompacted = std::function<bool(const std::string& topic)>;

  // `tables` are those whose topics have keys already. All three must outlive this.
  Router(const Settings& settings, const Format& format, const PublishedTables& tables)
      : settings_(settings),
        format_(format),
        outboxes_(tables),
        topics_(settings),
        transformer_(settings.tables),
        keys_(format, tables) {}

  // These four are called before other threads call anything.

  // From now on encoder_for() applies the sink's limits and sink.on_bad_record.
  void write_to(Sink& sink);
  // Takes from the state what it remembers of hidden columns, keys and topics.
  void load(const State& state);
  // The same for a pipeline that is starting: see HiddenColumns::resume().
  bool resume(const State& state, const std::vector<TablePtr>& tables);
  // Enters the topics of these tables, so that it is known which topics are shared.
  void enter_topics(const TableStates& tables);

  Transformer& transformer() { return transformer_; }
  HiddenColumns& hidden() { return transformer_.hidden(); }
  OutboxLedger& outboxes() { return outboxes_; }
  TopicMap& topics() { return topics_; }
  TopicKeys& keys() { return keys_; }
  ChosenTopics& chosen_topics() { return keys_.chosen_topics(); }
  const FieldHistory& field_history() const { return field_history_; }
  const Settings& settings() const { return settings_; }
  const Format& format() const { return format_; }

  Destination destination_of(const TableSchema& table);
  // If a column chooses the table's topics, this only stands for their family, and no broker knows its name.
  const Topic& topic_for(const TableSchema& table) { return *destination_of(table).topic; }
  // Its one topic, or those that its column has chosen so far. An outbox has none.
  std::vector<const Topic*> topics_of(const TableSchema& table);
  std::vector<const Topic*> chosen_topics_of(const TableName& table, const Topic& family);
  // Those of the tables that may write to a topic that has records.
  std::set<TableName> find_with_records(const std::vector<TablePtr>& tables, TopicStore& topics);
  // By the key that its topic has, which a shape may lack.
  Keying keying_of(const TableSchema& table) const {
    return topics_.keying_of(table.name, topic_key_of(table));
  }

  // Over how many partitions the keys of a topic are spread, given where each of its partitions ends.
  std::size_t partitions_in_use(const std::string& topic, const Offsets& ends) const {
    return partition_pins_->count_for(topic, static_cast<int>(ends.size()));
  }

  // Changes when the bytes of the same key would. The first call for a table pins the form of its keys.
  std::string key_signature_of(const TablePtr& table);
  // Throws KeyChanged if the table's key is no longer the one in its topic.
  void check_key(const TablePtr& table) { keys_.check(*table, key_signature_of(table)); }
  KeyFit key_fit_of(const TablePtr& table) { return keys_.fit_of(*table, key_signature_of(table)); }
  // Its topic has this shape's key from now on. See pipeline/tables/key_changes.h for who may call.
  void replace_key(const TablePtr& table);
  // Whether the shape has no key although its topic needs one.
  bool lacks_key(const TableSchema& table, const IsCompacted& is_compacted);
  // The same, and no operator has let the topic do without.
  bool is_left_keyless(const TableSchema& table, const IsCompacted& is_compacted);

  // Takes out the tables whose key is hidden or missing, or whose `where` does not fit, with a warning for
  // each. `topics` may be null.
  Findings withhold(std::vector<TablePtr>& tables, TopicStore* topics);
  // Throws Failure if the table is withheld although it was captured, since its changes would be lost unseen.
  void refuse_to_withhold(const TableSchema& table);

  // Checks the key, and that the columns can be read. Changes from the log need `on_doubt`.
  std::unique_ptr<TableEncoder> encoder_for(const TablePtr& table, OnDoubt on_doubt = {});
  // For a shape that lacks its key: see with_borrowed_key(). It sends nothing if there is none to borrow.
  std::unique_ptr<TableEncoder> keyless_encoder_for(const TableSchema& table);
  // A truncate event has no key, so this does not check that.
  std::unique_ptr<TableEncoder> truncate_encoder_for(const TablePtr& table);
  // An encoder for the deletes of records that the topic holds. It needs only the table's name.
  std::unique_ptr<TableEncoder> remover_for(const TableSchema& table);
  // Compares records with the rows that the table's transform gives. With `gone`, it uses only the table's
  // name.
  std::unique_ptr<format::TableInspector> inspector_for(const TablePtr& table, bool gone = false);
  // Which fields of the table's past records are hidden now: see secrecy_of().
  std::optional<Secrecy> secrecy_for(const TableSchema& table, bool trusts_masks) const;

 private:
  void load_keys(const State& state);
  bool uses_own_key(const TableName& table) const;
  std::vector<std::string> topic_key_of(const TableSchema& table) const;
  TablePtr in_topic_order(const TablePtr& table) const;
  std::unique_ptr<TableEncoder> unchecked_encoder_for(const TablePtr& table, OnDoubt on_doubt = {});
  std::optional<Secrecy> secrecy_for(const TableSchema& table) const;
  bool has_compacted_topic(const TableSchema& table, const IsCompacted& is_compacted);
  std::unique_ptr<TableEncoder> choosing_encoder_for(const TablePtr& shown, const Destination& family);
  std::unique_ptr<TableEncoder> guarded_encoder_for(const TablePtr& shown, const Destination& to);

  const Settings& settings_;
  const Format& format_;
  OutboxLedger outboxes_;
  TopicMap topics_;
  Transformer transformer_;
  TopicKeys keys_;
  FieldHistory field_history_;
  std::optional<RecordGuard> guard_;
  PartitionPins stored_partition_pins_;
  const PartitionPins* partition_pins_ = &stored_partition_pins_;  // Or those of the sink that is written to.
  Mutex mutex_;
  std::set<std::string> table_names_ GUARDED_BY(mutex_);  // Records point to them.
};

}  // namespace tailrace
