#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/per_pipeline.h"
#include "base/thread.h"

namespace tailrace {

// The database sessions whose connections a pipeline has closed. Behind a dead link the server does not
// learn that a connection was closed, so its session keeps its locks, snapshots and slots until somebody ends
// it. `Session` identifies one on its server. Any thread may call.
template <typename Session>
class ClosedSessions {
 public:
  // The list of the calling thread's pipeline. It outlives each attempt, so that the next attempt can end
  // what the last one left.
  static ClosedSessions& of_pipeline() { return of_this_pipeline<ClosedSessions>(); }

  void add(Session session) {
    constexpr std::size_t kept_max = 1024;
    const Lock lock(mutex_);
    sessions_.push_back(std::move(session));
    if (sessions_.size() > kept_max) sessions_.pop_front();
  }

  // `end` ends those of the sessions that the server still has, and returns their number. After an outage
  // they all stay listed for the next call. Any other error is only logged, since trying again would not
  // help.
  template <typename End>
  void end_with(End end) {
    const std::vector<Session> sessions = listed();
    if (sessions.empty()) return;
    try {
      if (const std::size_t ended = end(sessions); ended > 0)
        log::info("ended {} session(s) that lost connections had left on the server", ended);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::outage) throw;
      log::warning("cannot end the sessions of lost connections: {}", error.what());
    }
    const Lock lock(mutex_);
    for (const Session& session : sessions) std::erase(sessions_, session);
  }

 private:
  std::vector<Session> listed() {
    const Lock lock(mutex_);
    return {sessions_.begin(), sessions_.end()};
  }

  Mutex mutex_;
  std::deque<Session> sessions_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
