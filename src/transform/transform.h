#pragma once

#include "base/interface.h"
#include "model/change.h"

namespace tailrace {

// What the rules do to the changes of one shape of a table: a change goes in, and one or none comes out. The
// stream, snapshots, jobs and `verify` all pass their rows through one, and nothing after it sees a hidden
// value. One thread at a time may call.
class Transform : public Interface {
 public:
  // The shape of the changes that come out.
  virtual const TablePtr& table() const = 0;

  // Null if the change is dropped. The result lasts as long as `change`, and until the next call.
  virtual const Change* apply(const Change& change) = 0;

  // Whether apply() always returns its argument, so that it need not be called.
  virtual bool changes_nothing() const { return false; }

  // Differs between masks that make different keys of the same row. Empty if no key column is masked.
  virtual std::string key_masks() const { return {}; }
};

}  // namespace tailrace
