#include "mysql/snapshot/session_pool.h"

#include <fmt/core.h>
#include <algorithm>
#include <set>
#include "mysql/client/errors.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {
namespace {

// A waiting statement holds up new readers too. Trying to be one needs no privilege, unlike the process list.
bool is_contended(Connection& sentry, const TableName& table) {
  try {
    sentry.query(fmt::format("{} 1 FROM {} LIMIT 0",
                             sentry.flavor() == Flavor::mysql
                                 ? "SELECT /*+ MAX_EXECUTION_TIME(400) */"
                                 : "SET STATEMENT max_statement_time = 0.4 FOR SELECT",
                             sql_name(table)));
    return false;
  } catch (const ServerError& error) {
    if (!error.is_lock_wait() && !error.is_stale_name()) throw;
    return error.is_lock_wait();
  }
}

}  // namespace

SessionPool::SessionPool(std::vector<std::unique_ptr<Connection>> sessions) {
  for (auto& session : sessions) {
    session->query("SAVEPOINT unlocked");
    slots_.push_back({std::move(session)});
  }
}

Connection& SessionPool::borrow(const TableName& table, const std::stop_token& stop) {
  const auto find_free = [&] {
    return std::ranges::find_if(slots_, [](const Slot& slot) { return !slot.table; });
  };
  std::unique_lock lock(mutex_);
  if (!returned_.wait(lock, stop, [&] { return find_free() != slots_.end(); })) throw Interrupted();
  Slot& slot = *find_free();
  slot.table = table;
  return *slot.session;
}

void SessionPool::give_back(Connection& session) {
  session.query("ROLLBACK TO SAVEPOINT unlocked");
  session.set_lease(session.limits().long_lease);
  const std::scoped_lock lock(mutex_);
  std::ranges::find(slots_, &session, [](const Slot& slot) { return slot.session.get(); })->table.reset();
  returned_.notify_one();
}

void SessionPool::give_way(Connection& sentry) {
  std::set<TableName> held;
  {
    const std::scoped_lock lock(mutex_);
    for (const Slot& slot : slots_) {
      if (slot.table) held.insert(*slot.table);
    }
  }
  for (const TableName& table : held) {
    if (!is_contended(sentry, table)) continue;
    // A reader may be waiting for the sink, or the server for a sort, and neither would notice in time.
    for (const Slot& slot : slots_) sentry.kill(slot.session->thread_id());
    throw Outage(fmt::format("the snapshot gave way to a statement that needs {} to itself", table.dotted()));
  }
}

}  // namespace tailrace::mysql
