#include "postgres/client/copy_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/error.h"
#include "postgres/protocol/copy_text.h"

namespace tailrace::postgres {

void CopyRows::start(const std::string& select, std::size_t column_count, const Options& options) {
  column_count_ = column_count;
  extra_cells_.resize(options.extra_columns);
  connection_.query(
      fmt::format("{}{}COPY ({}) TO STDOUT", options.settings, options.settings.empty() ? "" : "; ", select));
}

void CopyRows::await(std::size_t column_count) {
  column_count_ = column_count;
  extra_cells_.clear();
  connection_.next_result();
}

bool CopyRows::next() {
  const std::span<char> line = next_line();
  if (line.empty()) return false;
  try {
    split_copy_line(line, column_count_ + extra_cells_.size(), cells_);
  } catch (const Malformed& error) {
    throw Failure(fmt::format("cannot read a row that COPY sent: {}", error.what()),
                  "please report this, with the server's version");
  }
  if (!extra_cells_.empty()) {
    std::ranges::copy(std::span(cells_).subspan(column_count_), extra_cells_.begin());
    cells_.resize(column_count_);
  }
  return true;
}

std::span<char> CopyRows::next_line() {
  for (bool just_received = false;; just_received = true) {
    const std::span<char> line = connection_.take_copy_data();
    if (!line.empty() || connection_.copy_ended()) return line;
    check_stop(connection_.stop());
    if (just_received) connection_.wait_for_input(wait_slice);
    connection_.receive();
  }
}

KeyCursor CopyRows::cursor(const std::vector<std::size_t>& key) const {
  KeyCursor cursor;
  cursor.reserve(key.size());
  for (const std::size_t index : key) cursor.emplace_back(cells_[index].text());
  return cursor;
}

}  // namespace tailrace::postgres
