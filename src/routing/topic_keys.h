#pragma once

#include "format/format.h"
#include "format/keys/key_forms.h"
#include "routing/chosen_topics.h"
#include "state/published_tables.h"
#include "transform/transform.h"

namespace tailrace {

// A table's records would get other keys than those in its topic.
class KeyChanged : public Failure {
 public:
  using Failure::Failure;
};

// The same, because the table has no key now. It may be about to get its key back, or to be left out.
class KeyLost : public KeyChanged {
 public:
  using KeyChanged::KeyChanged;
};

// How the key of one shape of a table relates to the key of its topic.
enum class KeyFit : std::uint8_t {
  same,
  inherited,    // It is the same, but the topic's was taken for an earlier table of this name.
  replaceable,  // It differs, and may take the place of the topic's.
  missing,      // The topic has one, and the shape has none or only a stand-in.
  changed,      // It differs, and only an operator may decide that consumers can cope with that.
};

// Knows the key that each table's topic has, at the place that the stream has reached. Any thread may call,
// but only the one that orders the records may change a key.
class TopicKeys {
 public:
  struct Key {
    std::vector<std::string> columns;
    std::string signature;
    std::string owner;  // The id of the table that it was taken for.
    bool is_captured = true;
    bool is_listed = false;   // A look at the catalog has found the table.
    bool may_change = false;  // TableState::may_rekey.
  };

  // Both must outlive this.
  TopicKeys(const Format& format, const PublishedTables& tables) : format_(format), tables_(tables) {}

  // Takes the pinned schemas and registry ids from the state. Call it before other threads call anything.
  void load(const KeyPins& pins);
  // Puts into the state the pins that were made since the last call. They must be committed with, or before,
  // the first record whose key relies on them. For the state's owner.
  void store_pins(State& state);
  // They are loaded and stored with the pins.
  ChosenTopics& chosen_topics() { return chosen_topics_; }

  // The schemas and the signature of the keys that this shape gets. The first call for a table pins them.
  format::KeyForms::Choice form_of(const Transform& transform, const Destination& to);

  // The first shape of a table that the state does not list gives its topic its key.
  KeyFit fit_of(const TableSchema& table, const std::string& signature);
  // Whether the table has lost its topic's key, and only another unique index is left. That one keys no
  // record unless an operator says so, since the lost key is likely to come back.
  bool has_stand_in(const TableSchema& table) const;
  // Throws KeyChanged unless keys of this signature replace those in the table's topic.
  void check(const TableSchema& table, const std::string& signature);

  // The key that the table's topic has. Nothing if the table has never had a record.
  std::optional<Key> key_of(const TableName& table) const;

  // The state must learn of these three through a TableEvent, at the same place in the stream.
  void set(const TableName& table, Key key);
  void replace(const TableSchema& table, const Transform& transform, const Destination& to);
  void set_owner(const TableName& table, std::string_view owner);

  // For a table that has left the state, and whose name is free for another.
  void forget(const TableName& table);

 private:
  const Format& format_;
  const PublishedTables& tables_;
  ChosenTopics chosen_topics_;
  format::KeyForms forms_;
  format::KeyForms::Stored unstored_forms_;  // Only store_pins() uses them.
  mutable Mutex mutex_;
  // The stream is ahead of the committed state. These are the keys that it has met first, or has changed.
  std::map<TableName, Key> latest_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
