#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/table.h"

namespace tailrace {

// What a command asks of the running pipeline.
struct Request {
  // `cancel` ends the backfills that were requested, and `cancel_all` every read and repair.
  enum class Kind : std::uint8_t { backfill, repair, cancel, pause, resume, cancel_all };

  Kind kind = Kind::backfill;
  std::string id;
  std::vector<TableName> tables;
  std::string where;  // backfill

  bool operator==(const Request&) const = default;
};

}  // namespace tailrace
