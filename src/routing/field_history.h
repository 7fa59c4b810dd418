#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/thread.h"
#include "config/format_settings.h"
#include "config/rule_settings.h"
#include "state/state.h"

namespace tailrace {

// As Fingerprint::field_names.
using FieldNames = std::set<std::pair<std::string, std::string>>;

// The names that these rules give.
FieldNames names_given_by(const FieldRules& rules);

// What the state remembers of earlier rules for fields, whose records the topics may still hold. Any thread
// may call.
class FieldHistory {
 public:
  void load(const TableStates& tables);

  // Whether a table was captured under this Fingerprint::fields or Fingerprint::topics.
  bool has_used(const std::string& mark) const;

  // The names that `rules` give to the table's fields, and all that earlier rules gave.
  FieldNames names_of(const TableName& table, const FieldRules& rules) const;
  // The fields that no record made under `rules` has, unless a column has that name.
  std::vector<std::string> stale_fields(const TableName& table, const FieldRules& rules, NameMode mode) const;

 private:
  mutable Mutex mutex_;
  std::set<std::string> used_ GUARDED_BY(mutex_);
  std::map<TableName, FieldNames> names_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
