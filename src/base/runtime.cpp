#include "base/runtime.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <random>
#include <system_error>
#include <thread>

#include "base/log.h"

namespace tailrace {
namespace {

class MachineRuntime final : public Runtime {
 public:
  Clock::time_point now() override { return std::chrono::steady_clock::now(); }

  std::int64_t wall_time_ns() override {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  }

  std::uint64_t random() override {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }

  Descriptor open_temporary_file() override {
    std::string path = std::filesystem::temp_directory_path() / "tailrace-XXXXXX";
    Descriptor file(mkostemp(path.data(), O_CLOEXEC));
    if (!file.is_open()) throw std::system_error(errno, std::generic_category());
    unlink(path.c_str());
    return file;
  }

  std::unique_ptr<Running> start_thread(std::string_view name, std::function<void()> body) override {
    return std::make_unique<MachineThread>(
        name, [body = std::move(body), pipeline = log::PipelineScope::current()] {
          const log::PipelineScope scope(pipeline);
          body();
        });
  }

  void lock(std::mutex& mutex) override { mutex.lock(); }
  void unlock(std::mutex& mutex) override { mutex.unlock(); }

  bool wait(std::condition_variable_any& condition, std::mutex& mutex, Clock::time_point deadline,
            const std::stop_token& stop, const std::function<bool()>& is_ready) override {
    if (deadline == Clock::time_point::max()) return condition.wait(mutex, stop, std::cref(is_ready));
    return condition.wait_until(mutex, stop, deadline, std::cref(is_ready));
  }

  void notify_all(std::condition_variable_any& condition) override { condition.notify_all(); }

 private:
  class MachineThread final : public Running {
   public:
    MachineThread(std::string_view name, std::function<void()> body) : thread_(std::move(body)) {
      constexpr std::size_t name_bytes_max = 15;  // Linux refuses a longer one.
      pthread_setname_np(thread_.native_handle(), std::string(name.substr(0, name_bytes_max)).c_str());
    }

   private:
    std::jthread thread_;
  };
};

Runtime* installed_runtime = nullptr;

}  // namespace

Runtime& runtime() {
  // It is never destroyed, since a detached thread may still log while the process exits.
  static Runtime* const machine = new MachineRuntime();
  return installed_runtime != nullptr ? *installed_runtime : *machine;
}

InstalledRuntime::InstalledRuntime(Runtime& runtime) {
  installed_runtime = &runtime;
}

InstalledRuntime::~InstalledRuntime() {
  installed_runtime = nullptr;
}

}  // namespace tailrace
