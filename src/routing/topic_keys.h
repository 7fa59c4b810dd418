#pragma once

#include "format/format.h"
#include "format/keys/key_forms.h"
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

// Sees that each table's records keep the keys that its topic has. Any thread may call.
class TopicKeys {
 public:
  // Both must outlive this.
  TopicKeys(const Format& format, const PublishedTables& tables) : format_(format), tables_(tables) {}

  // Takes the pinned schemas and registry ids from the state. Call it before other threads call anything.
  void load(const KeyPins& pins);
  // Puts into the state the pins that were made since the last call. They must be committed with, or before,
  // the first record whose key relies on them.
  void store_pins(State& state);

  // The schemas and the signature of the keys that this shape gets. The first call for a table pins them.
  format::KeyForms::Choice form_of(const Transform& transform, const Destination& to);

  // Throws KeyChanged unless keys of this signature replace those in the table's topic.
  void check(const TableSchema& table, const std::string& signature);

  struct Key {
    std::vector<std::string> columns;
    std::string signature;
    bool is_captured = true;
  };

  // The key that the table's topic has. Nothing if the table has never had a record.
  std::optional<Key> key_of(const TableName& table) const;
  // For a table that has left the state, and whose name is free for another.
  void forget(const TableName& table);

 private:
  const Format& format_;
  const PublishedTables& tables_;
  format::KeyForms forms_;
  mutable Mutex mutex_;
  // The stream can meet a table before the state lists it. These are the keys that such tables first had.
  std::map<TableName, Key> first_seen_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
