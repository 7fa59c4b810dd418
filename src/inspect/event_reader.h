#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/pattern.h"
#include "inspect/concealer.h"
#include "inspect/record_decoder.h"
#include "verify/record_owner.h"

namespace tailrace::inspect {

// Turns a pipeline's records into events that may be shown: it finds each one's table, decodes it, and takes
// out what is hidden. For one thread.
class EventReader {
 public:
  // The first two must outlive this.
  EventReader(const Settings& settings, const Format& format, Concealer::ShapeFinder find_shape);

  // Learns the tables and their topics. It may be called again with a later state.
  void load(State state);
  const State& state() const { return state_; }
  Router& router() { return router_; }

  // The tables that write to a topic. For an outbox, that is a guess from the topic's name.
  std::vector<TableName> tables_of(std::string_view topic);
  // Whether an outbox's topics have anything in their names by which they can be found.
  bool finds_topics_of(const TableName& outbox) const { return tables_.at(outbox).topics.has_value(); }

  // The event lasts as long as the record, and until the next call. Null for a record of another pipeline,
  // and for a tombstone that only repeats the delete before it.
  const Event* read(const FeedRecord& record);
  // Whether the last record was of a table that the state does not list.
  bool met_unknown_table() const { return met_unknown_table_; }

 private:
  struct Table {
    TableName name;
    bool is_captured = false;
    bool is_outbox = false;
    std::optional<Pattern> topics;  // An outbox's.
    std::optional<RecordOwner> owner;
    std::optional<Concealer> concealer;
  };

  struct Writers {
    std::vector<Table*> tables;
    bool is_shared = false;
    std::multimap<std::string, Table*, std::less<>> by_key_field;  // By the last field that a route adds.
  };

  void enter(const TableName& name, const TableState& stored);
  const Writers& writers_of(std::string_view topic);
  Table* owner_by_key(const Writers& writers, const FeedRecord& record) const;
  bool is_repeated_delete(const FeedRecord& record);
  void conceal(Table& table, std::int64_t written_at_ms);

  PublishedTables published_;
  Router router_;
  RecordDecoder decoder_;
  Concealer::ShapeFinder find_shape_;

  State state_;
  std::map<TableName, Table> tables_;
  std::map<std::string, Writers, std::less<>> writers_;  // By topic.
  // The key of each partition's last record, if that was a delete.
  std::map<std::pair<std::string, int>, std::string> last_deletes_;
  Event event_;
  bool met_unknown_table_ = false;
};

// The one of `tables` that a person means by `name`, which may lack its schema. Throws UsageError if it could
// be several.
std::optional<TableName> find_table(const std::vector<TableName>& tables, const std::string& name);
// The same among a pipeline's tables, where those that are gone come last. It throws if there is none.
TableName stored_table(const Settings& settings, const State& state, const std::string& name);

}  // namespace tailrace::inspect
