#include "mysql/snapshot/table_scan.h"

#include <fmt/core.h>
#include "base/byte_reader.h"
#include "base/clock.h"
#include "base/error.h"

namespace tailrace::mysql {

Change read_at(const FilePlace& place, std::array<Value, origin_count>& origin) {
  origin[origin_server_id] = origin[origin_row] = Value::of_integer(0);
  origin[origin_file] = Value::of_text(place.file);
  origin[origin_pos] = Value::of_integer(static_cast<std::int64_t>(place.offset));
  return {.time_us = wall_time_ns() / 1000, .origin = origin};
}

void TableScan::start(Connection& session, const KeyedTable& table, const std::string& sql) {
  session_ = &session;
  table_ = &table;
  change_.table = table.decoder().schema();
  session.start(sql);
}

const Change* TableScan::next() {
  cells_ = session_->fetch();
  if (!cells_) return nullptr;
  arena_.reset();
  try {
    change_.after = table_->decoder().decode(*cells_, arena_);
  } catch (const Malformed& error) {
    throw Failure(fmt::format("a row of {} cannot be read: {}", change_.table->name.dotted(), error.what()),
                  "list the table under tables.exclude, and report this");
  }
  return &change_;
}

}  // namespace tailrace::mysql
