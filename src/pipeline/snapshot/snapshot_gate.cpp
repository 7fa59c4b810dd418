#include "pipeline/snapshot/snapshot_gate.h"

#include <exception>
#include "base/log.h"

namespace tailrace {

bool SnapshotGate::is_open() {
  if (!thread_) thread_.emplace("snapshot-gate", [this](const std::stop_token&) { await_transactions(); });
  return is_open_;
}

void SnapshotGate::await_transactions() {
  const std::stop_token stop = context_.stop.get_token();
  if (!sleep_for(rest_, stop)) return;
  try {
    const std::unique_ptr<TableReader> reader = context_.source.open_table_reader();
    reader->expect_open_transactions();
    await_expected(*reader, stop);
  } catch (const Interrupted&) {
    return;
  } catch (const std::exception& error) {
    // The snapshot has a deadline of its own, and reports what is wrong with the database.
    log::debug("snapshot: cannot ask for the open transactions: {}", error.what());
  }
  is_open_ = true;
}

}  // namespace tailrace
