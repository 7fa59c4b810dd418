#pragma once

#include <cstddef>

#include "postgres/log/log_server.h"

namespace tailrace::postgres {

// Knows which replica identities occur among a table's partitions. The log describes a partitioned table
// again for each partition that is written, and again after each ANALYZE, so asking the catalog for all
// partitions each time would be quadratic.
class PartitionIdentities {
 public:
  // Returns one partition for each identity. `described` is the partition that the log has just described, or
  // null. It counts at once, whereas the others are read again only a few times for each round of all of
  // them.
  const std::vector<CatalogLeaf>& of(Oid table, const pgoutput::Relation* described, LogServer& server);

 private:
  void add(const CatalogLeaf& leaf);

  std::vector<CatalogLeaf> distinct_;
  std::size_t uses_left_ = 0;
};

}  // namespace tailrace::postgres
