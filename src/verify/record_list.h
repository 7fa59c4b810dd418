#pragma once

#include <functional>
#include <optional>

#include "base/hash.h"
#include "base/periodic_callback.h"
#include "base/sorter.h"
#include "connector/topic_store.h"
#include "format/table_inspector.h"
#include "routing/table_records.h"
#include "verify/record_owner.h"

namespace tailrace {

struct RecordPlace {
  int partition = 0;  // A slot of TableRecords.
  std::int64_t offset = 0;
  Hash128 key;
};

// Any number of places in one topic, given back in the order in which it is read.
class RecordList {
 public:
  explicit RecordList(std::size_t memory_bytes) : sorter_(memory_bytes) {}

  void add(const RecordPlace& place);
  std::optional<RecordPlace> next();
  std::uint64_t size() const { return sorter_.size(); }

 private:
  Sorter sorter_;
  std::string entry_;
};

// The last record of each of the owner's keys in each partition, except where that record removes the key.
// Only the records from `from` on are read.
RecordList find_live_records(TableRecords& records, const Offsets& from, const Offsets& ends,
                             RecordOwner& owner, format::TableInspector& inspector, std::size_t sort_bytes,
                             PeriodicCallback& periodic);

// Visits the records at these places, which come in order. One that compaction has removed is passed over.
void read_records(TableRecords& records, const Offsets& ends,
                  const std::function<std::optional<RecordPlace>()>& next_place,
                  const std::function<void(const PastRecord&)>& visit, PeriodicCallback& periodic);

}  // namespace tailrace
