#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/layouts/context.h"
#include "format/layouts/destination.h"
#include "state/state.h"
#include "base/thread.h"

namespace tailrace::format {

// With `schemas` or Avro, a key's bytes and so its partition depend on its schema. This keeps, for each
// table, the schema that its keys were first written with, for as long as the same values can be written in
// it: through a wider integer, a new default or a new label. Any thread may call.
class KeyForms {
 public:
  using Stored = std::map<TableName, KeyPins::Form>;

  struct Choice {
    std::string signature;
    std::vector<Schema> columns;  // For Destination::key_columns.
  };

  void load(Stored forms);
  // Nothing if they are as they were at the last call.
  std::optional<Stored> take_changed();

  // `table` is as records show it, and `masks` is as for key_signature(). `expected` is the signature of the
  // keys in its topic, if there are any. A form that contradicts it is returned, but not kept.
  Choice choose(const Context& context, const TableSchema& table, Destination to, std::string_view masks,
                const std::optional<std::string>& expected);

 private:
  Mutex mutex_;
  Stored forms_ GUARDED_BY(mutex_);
  bool changed_ GUARDED_BY(mutex_) = false;
};

}  // namespace tailrace::format
