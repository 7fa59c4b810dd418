#include "postgres/snapshot/copy_reader.h"

#include <fmt/core.h>

#include "base/byte_reader.h"
#include "base/error.h"
#include "postgres/protocol/copy_text.h"
#include "postgres/snapshot/range_sql.h"

namespace tailrace::postgres {

void CopyReader::start(const TableName& table, const KeyRange& range) {
  table_ = &tables_.at(table);
  change_.table = table_->decoder.schema();
  session_.lock(*table_);
  session_.connection().query(fmt::format("COPY ({}) TO STDOUT", select_range(*table_, range)));
}

const Change* CopyReader::next() {
  const std::span<char> line = next_line();
  if (line.empty()) {
    session_.unlock();
    return nullptr;
  }
  try {
    split_copy_line(line, table_->columns.size(), cells_);
  } catch (const Malformed& error) {
    throw Failure(fmt::format("cannot read a row of {}: {}", table_->catalog.name.dotted(), error.what()),
                  "please report this, with the server's version");
  }
  arena_.reset();
  change_.after = table_->decoder.decode(cells_, arena_);
  return &change_;
}

std::span<char> CopyReader::next_line() {
  Connection& connection = session_.connection();
  for (bool just_received = false;; just_received = true) {
    const std::span<char> line = connection.take_copy_data();
    if (!line.empty() || connection.copy_ended()) return line;
    check_stop(connection.stop());
    if (just_received) connection.wait_for_input(wait_slice);
    connection.receive();
  }
}

KeyCursor CopyReader::cursor() const {
  KeyCursor cursor;
  for (const std::size_t index : change_.table->key) cursor.emplace_back(cells_[index].text());
  return cursor;
}

}  // namespace tailrace::postgres
