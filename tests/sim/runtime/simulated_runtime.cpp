#include "sim/runtime/simulated_runtime.h"

#include <fmt/core.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>

#include <algorithm>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace tailrace::sim {

struct SimulatedRuntime::Task {
  Task(Process& owner, std::string_view own_name, std::uint64_t own_number)
      : process(owner), name(own_name), number(own_number) {
    sem_init(&baton, 0, 0);
  }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() { sem_destroy(&baton); }

  void await_baton() {
    while (sem_wait(&baton) != 0) {
    }
  }

  // When it can run next, if nothing wakes it sooner.
  Clock::time_point due_at() const {
    const bool is_stopped = stop != nullptr && stop->stop_requested();
    return std::max(is_stopped ? Clock::time_point() : wake_at, process.frozen_until);
  }

  Process& process;
  const std::string name;
  const std::uint64_t number;
  sem_t baton{};  // std::binary_semaphore spins before it sleeps, which wastes the only CPU.
  const void* channel = nullptr;
  Clock::time_point wake_at;
  const std::stop_token* stop = nullptr;
  int locks_since_wait = 0;
  bool ended = false;
};

class SimulatedRuntime::TaskThread final : public Running {
 public:
  TaskThread(SimulatedRuntime& runtime, Process& process, std::string_view name, std::function<void()> body)
      : runtime_(runtime),
        task_(process, name, ++runtime.tasks_started_),
        body_(std::move(body)),
        thread_([this] { run(); }) {
    runtime_.tasks_.push_back(&task_);
  }

  ~TaskThread() override {
    while (!task_.ended) runtime_.block(&task_, Clock::time_point::max());
  }

 private:
  void run() {
    task_.await_baton();
    std::exchange(body_, nullptr)();
    task_.ended = true;
    std::erase(runtime_.tasks_, &task_);
    runtime_.wake(&task_);
    sem_post(&runtime_.choose_next().baton);
  }

  SimulatedRuntime& runtime_;
  Task task_;
  std::function<void()> body_;
  std::jthread thread_;
};

SimulatedRuntime::SimulatedRuntime(std::uint64_t seed)
    : dice(seed),
      first_task_(std::make_unique<Task>(first_process_, "main", 0)),
      current_(first_task_.get()) {
  tasks_.push_back(current_);
}

SimulatedRuntime::~SimulatedRuntime() {
  require(tasks_.size() == 1, "every simulated thread has ended");
}

std::int64_t SimulatedRuntime::wall_time_ns() {
  constexpr std::chrono::seconds first_wall_time{1'700'000'000};
  return std::chrono::nanoseconds(first_wall_time + elapsed()).count();
}

Descriptor SimulatedRuntime::open_temporary_file() {
  on_temporary_file();
  Descriptor file(memfd_create("simulated", MFD_CLOEXEC));
  if (!file.is_open()) throw std::system_error(errno, std::generic_category());
  return file;
}

std::unique_ptr<Runtime::Running> SimulatedRuntime::start_thread(std::string_view name,
                                                                 std::function<void()> body) {
  return start_task(process(), name, std::move(body));
}

std::unique_ptr<Runtime::Running> SimulatedRuntime::start_process(Process& process,
                                                                  std::function<void()> body) {
  return start_task(process, "main", std::move(body));
}

std::unique_ptr<Runtime::Running> SimulatedRuntime::start_task(Process& process, std::string_view name,
                                                               std::function<void()> body) {
  return std::make_unique<TaskThread>(*this, process, name, std::move(body));
}

Process& SimulatedRuntime::process() const {
  return in_timer_ ? first_task_->process : current_->process;
}

std::string SimulatedRuntime::thread_name() const {
  return &process() == &first_process_ ? first_process_.name : process().name + '/' + current_->name;
}

void SimulatedRuntime::lock(std::mutex& mutex) {
  constexpr int locks_of_a_spin = 20'000;
  const int locks = current_->locks_since_wait + 1;
  preempt();
  current_->locks_since_wait = locks;
  if (locks == locks_of_a_spin) {
    on_spin();
    sleep(wait_slice);
  }
  acquire(mutex);
}

void SimulatedRuntime::acquire(std::mutex& mutex) {
  while (const Task* holder = holder_of(&mutex)) {
    for (; holder != nullptr; holder = holder_of(holder->channel)) {
      if (holder != current_) continue;
      current_->channel = &mutex;
      report_deadlock();
    }
    block(&mutex, Clock::time_point::max());
  }
  held_mutexes_.emplace_back(&mutex, current_);
}

SimulatedRuntime::Task* SimulatedRuntime::holder_of(const void* mutex) const {
  for (const auto& [held, holder] : held_mutexes_) {
    if (held == mutex) return holder;
  }
  return nullptr;
}

void SimulatedRuntime::unlock(std::mutex& mutex) {
  std::erase_if(held_mutexes_, [&](const auto& held) { return held.first == &mutex; });
  wake(&mutex);
}

bool SimulatedRuntime::wait(std::condition_variable_any& condition, std::mutex& mutex,
                            Clock::time_point deadline, const std::stop_token& stop,
                            const std::function<bool()>& is_ready) {
  // It blocks once even if the wait is over already, so that a loop of such waits lets others run.
  while (!is_ready()) {
    unlock(mutex);
    block(&condition, deadline, stop);
    acquire(mutex);
    if (now_ >= deadline || stop.stop_requested()) return is_ready();
  }
  return true;
}

void SimulatedRuntime::block(const void* channel, Clock::time_point deadline, const std::stop_token& stop) {
  require(!in_timer_, "a timer does not wait");
  Task& self = *current_;
  self.channel = channel;
  self.wake_at = deadline;
  self.stop = &stop;
  self.locks_since_wait = 0;
  if (Task& next = choose_next(); &next != &self) {
    sem_post(&next.baton);
    self.await_baton();
  }
  self.channel = nullptr;
  self.stop = nullptr;
}

void SimulatedRuntime::wake(const void* channel) {
  for (Task* task : tasks_) {
    if (task->channel != channel) continue;
    task->channel = nullptr;
    task->wake_at = now_;
  }
}

void SimulatedRuntime::preempt() {
  if (preemption.pause_one_in != 0 && dice.one_in(preemption.pause_one_in)) {
    sleep(dice.skewed_up_to(Milliseconds(50)));
  } else if (preemption.yield_one_in != 0 && dice.one_in(preemption.yield_one_in)) {
    sleep({});
  }
}

void SimulatedRuntime::after(Clock::duration delay, std::function<void()> action) {
  timers_.emplace(now_ + delay, std::move(action));
}

SimulatedRuntime::Task& SimulatedRuntime::choose_next() {
  // Each turn takes a moment, so that threads which only spin still reach their deadlines.
  now_ += std::chrono::microseconds(2);
  for (;;) {
    in_timer_ = true;
    while (!timers_.empty() && timers_.begin()->first <= now_) timers_.extract(timers_.begin()).mapped()();
    in_timer_ = false;

    Clock::time_point next_due = timers_.empty() ? Clock::time_point::max() : timers_.begin()->first;
    ready_.clear();
    for (Task* task : tasks_) {
      const Clock::time_point due = task->due_at();
      if (due <= now_) ready_.push_back(task);
      next_due = std::min(next_due, due);
    }
    if (!ready_.empty()) break;
    if (next_due == Clock::time_point::max()) report_deadlock();
    now_ = next_due;
  }
  Task* const next = dice.pick(ready_);
  if (next != current_) ++switches_;
  current_ = next;
  digest_ = (digest_ ^ (next->number + now_.time_since_epoch().count())) * 0x100000001b3;
  return *next;
}

std::string SimulatedRuntime::describe_threads() const {
  std::string text;
  for (const Task* task : tasks_) {
    std::string state =
        task->wake_at == Clock::time_point::max() ? "waits with no deadline" : "waits a while";
    if (task == current_) state = "runs";
    if (const Task* holder = holder_of(task->channel))
      state = fmt::format("waits for a mutex that {}/{} holds", holder->process.name, holder->name);
    text += fmt::format("\n  {}/{} {}", task->process.name, task->name, state);
  }
  return text;
}

void SimulatedRuntime::report_deadlock() const {
  const std::string text = "deadlock:" + describe_threads();
  if (on_deadlock) on_deadlock(text);
  abort_on_broken_invariant(text);
}

void pin_to_one_cpu() {
  cpu_set_t only{};
  CPU_SET(std::max(sched_getcpu(), 0), &only);
  sched_setaffinity(0, sizeof only, &only);  // If that is not allowed, runs are only slower.
}

}  // namespace tailrace::sim
