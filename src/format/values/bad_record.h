#pragma once

#include "base/error.h"

namespace tailrace {

// A change that can have no record, since the format cannot represent one of its values. The message names
// table, key and column.
class BadRecord : public Failure {
 public:
  using Failure::Failure;
};

// Or since its topic would refuse it.
class TooLarge : public BadRecord {
 public:
  using BadRecord::BadRecord;
};

}  // namespace tailrace
