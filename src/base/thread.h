#pragma once

#include <utility>

#include "base/runtime.h"

// Threads, locks and waits, all taken from the Runtime. Clang checks the annotations in `scripts/lint tidy`.

#ifdef __clang__
#define TAILRACE_THREAD_SAFETY(annotation) __attribute__((annotation))
#else
#define TAILRACE_THREAD_SAFETY(annotation)
#endif

// After a field's name: it may be used only while the mutex is locked.
#define GUARDED_BY(mutex) TAILRACE_THREAD_SAFETY(guarded_by(mutex))
// After the parameters of a function or a lambda: its caller has locked the mutex.
#define REQUIRES(mutex) TAILRACE_THREAD_SAFETY(requires_capability(mutex))

namespace tailrace {

class TAILRACE_THREAD_SAFETY(capability("mutex")) Mutex {
 private:
  friend class Lock;
  friend class ConditionVariable;

  std::mutex native_;
};

// Holds a mutex until its scope ends.
class TAILRACE_THREAD_SAFETY(scoped_lockable) Lock {
 public:
  explicit Lock(Mutex& mutex) TAILRACE_THREAD_SAFETY(acquire_capability(mutex)) : native_(mutex.native_) {
    runtime().lock(native_);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() TAILRACE_THREAD_SAFETY(release_capability()) { runtime().unlock(native_); }

 private:
  std::mutex& native_;
};

// Each wait ends when `is_ready` holds, its time is up or a stop is requested, and returns `is_ready()`. A
// lambda that reads guarded fields needs the annotation too: `[&]() REQUIRES(mutex_) { return done_; }`.
class ConditionVariable {
 public:
  bool wait(Mutex& mutex, const std::function<bool()>& is_ready, const std::stop_token& stop = {})
      REQUIRES(mutex) {
    return runtime().wait(native_, mutex.native_, Clock::time_point::max(), stop, is_ready);
  }

  bool wait_for(Mutex& mutex, Clock::duration time, const std::function<bool()>& is_ready,
                const std::stop_token& stop = {}) REQUIRES(mutex) {
    return is_ready() || runtime().wait(native_, mutex.native_, Clock::now() + time, stop, is_ready);
  }

  void notify_all() { runtime().notify_all(native_); }

 private:
  std::condition_variable_any native_;
};

// Destroying a thread, or assigning to it, requests a stop through the body's token and waits for its end.
class Thread {
 public:
  Thread() : stop_(std::nostopstate) {}
  Thread(std::string_view name, std::function<void(const std::stop_token&)> body)
      : running_(runtime().start_thread(
            name, [body = std::move(body), stop = stop_.get_token()] { body(stop); })) {}
  Thread(Thread&&) = default;
  Thread& operator=(Thread&& other) noexcept {
    request_stop();
    running_ = std::move(other.running_);
    stop_ = std::move(other.stop_);
    return *this;
  }
  ~Thread() { request_stop(); }

  void request_stop() { stop_.request_stop(); }

 private:
  std::stop_source stop_;
  std::unique_ptr<Runtime::Running> running_;
};

}  // namespace tailrace
