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
    threads_.emplace_back([this, host](const std::stop_token& stop) { poll(host, stop); });
}

HostPoll::~HostPoll() {
  // All at once, so that they end side by side.
  for (std::jthread& thread : threads_) thread.request_stop();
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
  const std::scoped_lock lock(mutex_);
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
  std::unique_lock lock(mutex_);
  std::optional<Clock::time_point> deadline;
  while (std::ranges::any_of(answers_, &HostAnswer::is_pending) && (!deadline || Clock::now() < *deadline)) {
    check_stop(stop);
    if (!patient && !deadline && std::ranges::any_of(answers_, &HostAnswer::is_primary))
      deadline = Clock::now() + rival_wait;
    answered_.wait_for(lock, wait_slice);
  }
  return answers_;
}

void HostPoll::follow(std::size_t elected, ServerRole role) {
  const std::scoped_lock lock(mutex_);
  followed_.emplace(elected, std::move(role));
}

void HostPoll::interrupt_when_deposed(std::stop_source stop) {
  const std::scoped_lock lock(mutex_);
  interrupted_ = std::move(stop);
  if (deposed_) interrupted_.request_stop();
}

void HostPoll::confirm() const {
  if (!deposed_) return;
  const std::scoped_lock lock(mutex_);
  throw Outage(why_deposed_);
}

}  // namespace tailrace
