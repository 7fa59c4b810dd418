#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "base/thread.h"
#include "failover/election.h"

namespace tailrace {

// Asks each host for its role every second, each on a thread of its own, so that none can hold up another.
class HostPoll {
 public:
  using OpenProbe = std::function<std::unique_ptr<RoleProbe>(std::size_t host, std::stop_token stop)>;

  HostPoll(const std::vector<std::string>& addresses, OpenProbe open_probe);
  HostPoll(const HostPoll&) = delete;
  HostPoll& operator=(const HostPoll&) = delete;
  ~HostPoll();

  // Waits until every host has answered or failed. Unless it is `patient`, it waits only a short while longer
  // once one has said that it is a primary.
  std::vector<HostAnswer> await_answers(const std::stop_token& stop, bool patient = false);

  // From now on, confirm() throws Outage once the answers show that this host is no longer the only primary.
  void follow(std::size_t elected, ServerRole role);
  // Costs next to nothing. Any thread may call.
  void confirm() const;
  // From now on, a stop is requested of `stop` as soon as confirm() would throw.
  void interrupt_when_deposed(std::stop_source stop);

 private:
  void poll(std::size_t host, const std::stop_token& stop);
  void note(std::size_t host, std::optional<ServerRole> role, std::optional<Error> error);

  const OpenProbe open_probe_;
  std::atomic<bool> deposed_ = false;
  mutable Mutex mutex_;
  ConditionVariable answered_;
  std::vector<HostAnswer> answers_ GUARDED_BY(mutex_);
  std::optional<std::pair<std::size_t, ServerRole>> followed_ GUARDED_BY(mutex_);
  std::string why_deposed_ GUARDED_BY(mutex_);
  std::stop_source interrupted_ GUARDED_BY(mutex_){std::nostopstate};
  std::vector<Thread> threads_;  // Each has its own stop token, so they end even if the constructor throws.
};

}  // namespace tailrace
