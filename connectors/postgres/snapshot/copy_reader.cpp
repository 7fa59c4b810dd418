#include "postgres/snapshot/copy_reader.h"

#include "postgres/row_sql.h"

namespace tailrace::postgres {

void CopyReader::start(const TableName& table, const KeyRange& range) {
  table_ = &tables_.at(table);
  change_.table = table_->decoder.schema();
  session_.lock(*table_);
  rows_.start(select_rows(*table_, {range}), table_->columns.size());
}

const Change* CopyReader::next() {
  if (!rows_.next()) {
    session_.unlock();
    return nullptr;
  }
  arena_.reset();
  change_.after = table_->decoder.decode(rows_.cells(), arena_);
  return &change_;
}

}  // namespace tailrace::postgres
