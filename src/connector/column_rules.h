#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/interface.h"
#include "config/table_rules.h"
#include "state/state.h"

namespace tailrace {

// Tells a source which columns are left out, also after they or their table were renamed. The source never
// selects those, so it need not ask for a grant on them.
class ColumnRules : public Interface {
 public:
  // Takes the selected tables as the catalog has them now.
  virtual void note_catalog(const std::vector<TablePtr>& tables) = 0;
  virtual TableRule rule_for(const TableSchema& table) const = 0;
};

// Makes rules that begin with what `state` remembers of renames. `state` is null if it is not known.
using MakeColumnRules = std::function<std::unique_ptr<ColumnRules>(const State* state)>;

}  // namespace tailrace
