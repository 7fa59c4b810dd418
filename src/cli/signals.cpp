#include "cli/signals.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace tailrace::cli {
namespace {

sigset_t only_hangup() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

std::stop_token stop_on_signals(int forced_exit_code) {
  // With these signals ignored, the write fails instead, and its error says why.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::stop_source stop;
  std::stop_token token = stop.get_token();
  std::thread([signals, stop, forced_exit_code]() mutable {
    int received = 0;
    sigwait(&signals, &received);
    stop.request_stop();
    // Supervisors often signal both the process and its group, so a signal within the first second does not
    // count as a second one.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    const timespec now{};
    while (sigtimedwait(&signals, nullptr, &now) > 0) {
    }
    const timespec grace{.tv_sec = 8};
    sigtimedwait(&signals, nullptr, &grace);
    _exit(forced_exit_code);
  }).detach();
  return token;
}

void hold_hangups() {
  const sigset_t signals = only_hangup();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool await_hangup(Milliseconds wait, const std::stop_token& stop) {
  const sigset_t signals = only_hangup();
  const std::stop_callback wake(stop, [waiter = pthread_self()] { pthread_kill(waiter, SIGHUP); });
  const timespec time{.tv_sec = wait.count() / 1000, .tv_nsec = wait.count() % 1000 * 1'000'000};
  return sigtimedwait(&signals, nullptr, &time) == SIGHUP && !stop.stop_requested();
}

}  // namespace tailrace::cli
