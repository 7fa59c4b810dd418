#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string_view>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/interface.h"

namespace tailrace {

// All that the code above the connectors takes from the machine: time, threads, locks, waits, randomness and
// temporary files. The simulator replaces it, so that a seed decides everything that happens.
//
// Most code reaches it through base/clock.h and base/thread.h. Any thread may call.
class Runtime : public Interface {
 public:
  // A running thread. Destroying it waits for the thread to end.
  class Running : public Interface {};

  virtual Clock::time_point now() = 0;
  virtual std::int64_t wall_time_ns() = 0;
  virtual std::uint64_t random() = 0;

  // An empty file that has no name. Throws std::system_error.
  virtual Descriptor open_temporary_file() = 0;

  // `name` is the one in the architecture page's table of threads. Throws std::system_error.
  virtual std::unique_ptr<Running> start_thread(std::string_view name, std::function<void()> body) = 0;

  virtual void lock(std::mutex& mutex) = 0;
  virtual void unlock(std::mutex& mutex) = 0;

  // Lets go of `mutex` and waits, until `is_ready` holds, `deadline` passes or a stop is requested. Returns
  // `is_ready()`, which it only calls with `mutex` locked. Clock::time_point::max() is no deadline.
  virtual bool wait(std::condition_variable_any& condition, std::mutex& mutex, Clock::time_point deadline,
                    const std::stop_token& stop, const std::function<bool()>& is_ready) = 0;
  virtual void notify_all(std::condition_variable_any& condition) = 0;
};

// The machine's own, unless another is installed.
Runtime& runtime();

// Installs a runtime for the whole process, for as long as it exists. No other thread may be running when it
// is made or destroyed.
class InstalledRuntime {
 public:
  explicit InstalledRuntime(Runtime& runtime);
  InstalledRuntime(const InstalledRuntime&) = delete;
  InstalledRuntime& operator=(const InstalledRuntime&) = delete;
  ~InstalledRuntime();
};

}  // namespace tailrace
