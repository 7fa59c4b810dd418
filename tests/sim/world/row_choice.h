#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "config/settings.h"
#include "sim/models/database.h"

namespace tailrace::sim {

// A `where` for the tables that begin with t, in a form that the checker can work out with no evaluator. A
// row's `note` ends as its version does, so most writes can change whether the row matches.
struct RowChoice {
  std::string last_digits;  // Of the versions that match. Empty if there is no `where`.
  std::int64_t first_key = 0;
  bool skips_unchanged = false;

  // What the settings say for this table.
  static RowChoice of(const Settings& settings, const TableName& table);
  // Makes it the rule of these settings.
  void put_into(Settings& settings) const;

  bool matches(std::int64_t key, Stamp version) const;
  bool matches(const StoredRow& row) const { return matches(row.key, row.version); }
  // Whether the log shows too little of this write to tell if its old row matched.
  bool is_blind_to(const Write& write) const;
  // Whether it is an update that sends nothing if it changes no column that is sent.
  bool may_skip(const Write& write) const {
    return skips_unchanged && write.before && write.after && write.before->key == write.after->key &&
           matches(*write.before) && matches(*write.after);
  }
  // The keys for which this write must have an event. It may have no other.
  std::set<std::int64_t> keys_sent_for(const Write& write) const;
};

}  // namespace tailrace::sim
