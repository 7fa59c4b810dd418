#include "postgres/log/partition_identities.h"

#include <algorithm>

namespace tailrace::postgres {

const std::vector<CatalogLeaf>& PartitionIdentities::of(Oid table, const pgoutput::Relation* described,
                                                        LogServer& server) {
  constexpr std::size_t loads_per_round = 4;
  if (uses_left_ == 0) {
    const CatalogTable whole = server.table(table, Partitions::load).value_or(CatalogTable());
    distinct_.clear();
    for (const CatalogLeaf& leaf : whole.leaves) add(leaf);
    uses_left_ = whole.leaves.size() / loads_per_round + 1;
  }
  --uses_left_;
  if (described == nullptr) return distinct_;
  CatalogLeaf leaf{.full_identity = described->identity == 'f'};
  for (const pgoutput::Relation::Column& column : described->columns) {
    if (column.in_identity && !leaf.full_identity) leaf.identity.push_back(column.name);
  }
  add(leaf);
  return distinct_;
}

void PartitionIdentities::add(const CatalogLeaf& leaf) {
  const auto is_alike = [&](const CatalogLeaf& other) {
    return other.full_identity == leaf.full_identity && other.identity == leaf.identity;
  };
  if (std::ranges::none_of(distinct_, is_alike)) distinct_.push_back(leaf);
}

}  // namespace tailrace::postgres
