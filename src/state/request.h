#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/table.h"

namespace tailrace {

// What a command asks of the running pipeline.
struct Request {
  enum class Kind : std::uint8_t { backfill, repair, cancel };

  Kind kind = Kind::backfill;
  std::string id;
  std::vector<TableName> tables;
  std::string where;  // backfill

  bool operator==(const Request&) const = default;
};

}  // namespace tailrace
