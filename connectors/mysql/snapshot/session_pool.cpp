#include "mysql/snapshot/session_pool.h"

#include <fmt/core.h>
#include "connector/table_lock.h"
#include "mysql/client/errors.h"
#include "mysql/client/sql.h"

namespace tailrace::mysql {
namespace {

// Whether a statement is waiting for an exclusive lock on the table. Such a statement blocks new readers too,
// so a short read shows it. Unlike the process list, that needs no privilege.
bool is_contended(Connection& probe, const TableName& table) {
  try {
    probe.query(fmt::format("{} 1 FROM {} LIMIT 0", select_within(probe.flavor(), Milliseconds(400)),
                            sql_name(table)));
    return false;
  } catch (const ServerError& error) {
    if (!error.is_lock_wait() && !error.is_stale_name()) throw;
    return error.is_lock_wait();
  }
}

}  // namespace

SessionPool::SessionPool(std::vector<std::unique_ptr<Connection>> sessions) : sessions_(std::move(sessions)) {
  for (const auto& session : sessions_) session->query("SAVEPOINT unlocked");
}

Connection& SessionPool::borrow(const TableName& table, const std::stop_token& stop) {
  const Lock lock(mutex_);
  if (!returned_.wait(mutex_, [&]() REQUIRES(mutex_) { return lent_.size() < sessions_.size(); }, stop))
    throw Interrupted();
  auto session = sessions_.begin();
  while (lent_.contains(session->get())) ++session;
  lent_.emplace(session->get(), table);
  return **session;
}

void SessionPool::give_back(Connection& session) {
  session.query("ROLLBACK TO SAVEPOINT unlocked");
  session.set_lease(session.limits().long_lease);
  const Lock lock(mutex_);
  lent_.erase(&session);
  returned_.notify_all();
}

std::set<TableName> SessionPool::held_tables() {
  const Lock lock(mutex_);
  std::set<TableName> held;
  for (const auto& [session, table] : lent_) held.insert(table);
  return held;
}

void SessionPool::give_way(Connection& probe) {
  for (const TableName& table : held_tables()) {
    if (!is_contended(probe, table)) continue;
    // The sessions are killed because a reader that waits for the sink, or a server that is sorting, would
    // not let go of the lock in time.
    give_way_for(table.dotted(), [&] {
      for (const auto& session : sessions_) probe.kill(session->thread_id());
    });
  }
}

}  // namespace tailrace::mysql
