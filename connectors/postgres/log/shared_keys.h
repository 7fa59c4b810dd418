#pragma once

#include <cstdint>
#include <unordered_set>

#include "base/hash.h"
#include "postgres/log/log_server.h"

namespace tailrace::postgres {

// Follows the rows of one table that were written before its present key was made. Two of them may have
// shared that key's values, and under REPLICA IDENTITY FULL the log does not say so. The delete of one must
// then not remove the record of the other.
class SharedKeys {
 public:
  // `is_resumed` says that such rows were read before, so that any key may have been shared.
  explicit SharedKeys(bool is_resumed) : suspects_all_(is_resumed) {}

  // A row has got this key.
  void note_new(const KeyCursor& key);

  // A row has lost this key. Returns whether another may have had it too, and has it still.
  bool outlives(const KeyCursor& key, const pgoutput::Relation& relation,
                const std::vector<std::string>& key_names, LogServer& server);

 private:
  // Keys were unique at first, so only one that a row has got since can be shared.
  std::unordered_set<Hash128, Hash128::Hasher> suspects_;
  bool suspects_all_;
  std::optional<CatalogTable> table_;  // It is kept until a read shows that it is out of date.
};

}  // namespace tailrace::postgres
