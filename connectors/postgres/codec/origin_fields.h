#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "model/change.h"
#include "postgres/position/lsn.h"

namespace tailrace::postgres {

// Holds the PostgreSQL fields of an event's `source` block, in the order that source_info() lists them.
class OriginFields {
 public:
  // `previous` is where the transaction before this one ended; a snapshot has none.
  void begin(std::uint32_t xid, std::optional<Lsn> previous);
  void set_replication_origin(std::string_view name, Lsn lsn);

  // Gives the change these fields. It points into this object until the next call.
  void stamp(Change& change, Lsn lsn);

 private:
  std::array<Value, 4> values_;
  std::string origin_name_;
  std::array<char, 64> sequence_{};
  std::size_t sequence_prefix_size_ = 0;
};

}  // namespace tailrace::postgres
