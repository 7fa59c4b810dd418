#include "postgres/snapshot/copy_reader.h"

namespace tailrace::postgres {

void CopyReader::start(const TableName& table, const KeyRange& range) {
  const CapturedTable& captured = tables_.at(table);
  change_.table = captured.decoder.schema();
  session_.lock(captured);
  rows_.start(captured, {range}, by_heap_.contains(table) ? ScanOrder::heap : ScanOrder::key);
}

const Change* CopyReader::next() {
  if (!rows_.next()) {
    session_.unlock();
    return nullptr;
  }
  arena_.reset();
  change_.after = rows_.decode(arena_);
  return &change_;
}

}  // namespace tailrace::postgres
