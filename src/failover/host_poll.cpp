#include "failover/host_poll.h"

#include <algorithm>

namespace tailrace {
namespace {

constexpr Milliseconds ask_interval{1000};
constexpr Milliseconds reconnect_interval{3000};
// How long a second primary has to speak up. One that is slower is noticed while the first is read.
constexpr Milliseconds rival_wait{2000};

}  // namespace

HostPoll::HostPoll(const std::vector<std::string>& addresses, OpenProbe open_probe)
    : open_probe_(std::move(open_probe)) {
  for (const std::string& address : addresses) answers_.push_back({.address = address});
  for (std::size_t host = 0; host < addresses.size(); ++host)
    threads_.emplace_back("host-poll", [this, host](const std::stop_token& stop) { poll(host, stop); });
}

HostPoll::~HostPoll() {
  // All at once, so that they end side by side.
  for (Thread& thread : threads_) thread.request_stop();
}

void HostPoll::poll(std::size_t host, const std::stop_token& stop) {
  std::unique_ptr<RoleProbe> probe;
  do {
    try {
      if (!probe) probe = open_probe_(host, stop);
      note(host, probe->ask(), std::nullopt);
    } catch (const Interrupted&) {
      return;
    } catch (const Error& error) {
      probe.reset();
      note(host, std::nullopt, error);
    } catch (const std::exception& error) {
      probe.reset();
      note(host, std::nullopt, Failure(error.what()));
    }
  } while (sleep_for(probe ? ask_interval : reconnect_interval, stop));
}

void HostPoll::note(std::size_t host, std::optional<ServerRole> role, std::optional<Error> error) {
  const Lock lock(mutex_);
  answers_[host].role = std::move(role);
  answers_[host].error = std::move(error);
  answered_.notify_all();
  if (!followed_ || deposed_) return;
  if (auto why = why_deposed(answers_, followed_->first, followed_->second)) {
    why_deposed_ = std::move(*why);
    deposed_ = true;
    interrupted_.request_stop();
  }
}

std::vector<HostAnswer> HostPoll::await_answers(const std::stop_token& stop, bool patient) {
  const Lock lock(mutex_);
  const auto all_answered = [&]() REQUIRES(mutex_) {
    return std::ranges::none_of(answers_, &HostAnswer::is_pending);
  };
  const auto may_elect = [&]() REQUIRES(mutex_) {
    return all_answered() || (!patient && std::ranges::any_of(answers_, &HostAnswer::is_primary));
  };
  while (!answered_.wait_for(mutex_, wait_slice, may_elect)) check_stop(stop);
  answered_.wait_for(mutex_, rival_wait, all_answered, stop);
  check_stop(stop);
  return answers_;
}

void HostPoll::follow(std::size_t elected, ServerRole role) {
  const Lock lock(mutex_);
  followed_.emplace(elected, std::move(role));
}

void HostPoll::interrupt_when_deposed(std::stop_source stop) {
  const Lock lock(mutex_);
  interrupted_ = std::move(stop);
  if (deposed_) interrupted_.request_stop();
}

void HostPoll::confirm() const {
  if (!deposed_) return;
  const Lock lock(mutex_);
  throw Outage(why_deposed_);
}

}  // namespace tailrace
