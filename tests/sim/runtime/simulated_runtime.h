#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "base/runtime.h"
#include "sim/runtime/random.h"

namespace tailrace::sim {

// A group of threads that stands for one process of the operating system.
struct Process {
  std::string name;
  std::stop_source stop;  // As SIGTERM does.
  // It has crashed. Its threads go on only to unwind, and nothing that they do has an effect.
  bool dead = false;
  Clock::time_point frozen_until;  // None of its threads runs before then.
};

// Runs blocking threads one at a time, on a virtual clock. The thread that runs holds the baton, and gives it
// up only inside this class, to a thread that the seed chooses. So the models need no locks, and a seed
// always gives the same run. When every thread waits, the clock jumps to the next deadline.
//
// The thread that makes this object is the first of the threads. All others must have ended when it goes.
class SimulatedRuntime final : public Runtime {
 public:
  // How often a thread is interrupted at a lock. Zero is never.
  struct Preemption {
    std::uint64_t yield_one_in = 0;
    std::uint64_t pause_one_in = 0;  // A pause lets up to 50 ms pass.
  };

  explicit SimulatedRuntime(std::uint64_t seed);
  ~SimulatedRuntime() override;

  Clock::time_point now() override { return now_; }
  std::int64_t wall_time_ns() override;
  std::uint64_t random() override { return dice.next(); }
  Descriptor open_temporary_file() override;
  std::unique_ptr<Running> start_thread(std::string_view name, std::function<void()> body) override;
  void lock(std::mutex& mutex) override;
  void unlock(std::mutex& mutex) override;
  bool wait(std::condition_variable_any& condition, std::mutex& mutex, Clock::time_point deadline,
            const std::stop_token& stop, const std::function<bool()>& is_ready) override;
  void notify_all(std::condition_variable_any& condition) override { wake(&condition); }

  // Starts the first thread of a process. The threads that it starts belong to the same process.
  std::unique_ptr<Running> start_process(Process& process, std::function<void()> body);
  Process& process() const;
  // "process/thread", of the caller.
  std::string thread_name() const;

  // Waits until wake() is called with `channel`, `deadline` passes or a stop is requested.
  void block(const void* channel, Clock::time_point deadline, const std::stop_token& stop = {});
  void wake(const void* channel);
  void sleep(Clock::duration time, const std::stop_token& stop = {}) { block(nullptr, now_ + time, stop); }
  // May let another thread run, as `preemption` says.
  void preempt();

  // Calls `action` later, between two turns of threads. It must not wait.
  void after(Clock::duration delay, std::function<void()> action);

  Clock::duration elapsed() const { return now_ - start; }
  std::uint64_t switches() const { return switches_; }
  // A hash of which thread ran when.
  std::uint64_t digest() const { return digest_; }
  // A line for each thread, with what it waits for.
  std::string describe_threads() const;

  Random dice;
  Preemption preemption;
  // Called before a temporary file is opened. It may throw std::system_error.
  std::function<void()> on_temporary_file = [] {};
  // Called for a deadlock, with its description. The threads cannot go on, so it must end the program.
  std::function<void(const std::string&)> on_deadlock;
  // Called by a thread that takes lock after lock and never waits. It is then paused, so that others can run.
  std::function<void()> on_spin = [] {};

 private:
  struct Task;
  class TaskThread;

  static constexpr Clock::time_point start{std::chrono::hours(24)};

  std::unique_ptr<Running> start_task(Process& process, std::string_view name, std::function<void()> body);
  void acquire(std::mutex& mutex);
  Task* holder_of(const void* mutex) const;
  Task& choose_next();
  [[noreturn]] void report_deadlock() const;

  Clock::time_point now_ = start;
  Process first_process_{.name = "world"};
  std::unique_ptr<Task> first_task_;
  Task* current_;
  bool in_timer_ = false;
  std::vector<Task*> tasks_;  // In the order in which they were started.
  std::vector<Task*> ready_;
  std::vector<std::pair<const void*, Task*>> held_mutexes_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
  std::uint64_t tasks_started_ = 0;
  std::uint64_t switches_ = 0;
  std::uint64_t digest_ = 0;
  InstalledRuntime installed_{*this};
};

// Keeps this thread, and those that it starts, on the CPU where it is now. Only one of them runs at a time,
// so passing the baton then never has to wake another CPU.
void pin_to_one_cpu();

}  // namespace tailrace::sim
