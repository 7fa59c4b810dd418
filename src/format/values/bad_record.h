#pragma once

#include "base/error.h"

namespace tailrace {

// Thrown for a change with a value that the format cannot represent. The message names the table, the key and
// the column.
class BadRecord : public Failure {
 public:
  using Failure::Failure;
};

// Thrown for a change whose record is larger than its topic accepts.
class TooLarge : public BadRecord {
 public:
  using BadRecord::BadRecord;
};

}  // namespace tailrace
