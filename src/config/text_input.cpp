#include "config/text_input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/interface.h"
#include "base/text.h"

namespace tailrace::config {
namespace {

void check_time(Clock::time_point start, const InputLimits& limits, const std::stop_token& stop) {
  check_stop(stop);
  if (Clock::now() - start < limits.timeout) return;
  throw Outage("it did not finish within " +
               describe_seconds(std::chrono::duration<double>(limits.timeout).count()));
}

std::string read_to_end(int fd, Clock::time_point start, const InputLimits& limits,
                        const std::stop_token& stop) {
  std::string bytes;
  std::array<char, 4096> block{};
  for (;;) {
    check_time(start, limits, stop);
    pollfd request{.fd = fd, .events = POLLIN};
    if (::poll(&request, 1, static_cast<int>(wait_slice.count())) <= 0) continue;
    const ssize_t count = ::read(fd, block.data(), block.size());
    if (count == 0) return bytes;
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) throw Outage(system_message(errno));
    bytes.append(block.data(), static_cast<std::size_t>(count));
    if (bytes.size() > limits.bytes_max)
      throw Outage("it gives more than " + describe_bytes(limits.bytes_max));
  }
}

// Windows editors begin UTF-8 with a byte order mark. NUL is valid UTF-8, but in a text it means UTF-16.
std::string as_text(std::string_view bytes) {
  const std::string_view text = utf8_prefix(bytes, bytes.find('\0'));
  if (text.size() < bytes.size()) {
    throw Outage(
        fmt::format("line {} is not UTF-8 text", 1 + std::ranges::count(text, '\n')),
        "save it as UTF-8, for example with `iconv -f latin1 -t utf-8` or `iconv -f utf-16 -t utf-8`");
  }
  constexpr std::string_view byte_order_mark = "\uFEFF";
  return std::string(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
}

// Runs a command in a process group of its own. The destructor kills the group unless the shell has ended.
class Shell final : public Interface {
 public:
  Shell(std::string command, int output_fd) {
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    // The daemon blocks some signals and ignores others, and a child would inherit both.
    sigset_t none;
    sigset_t all;
    ::sigemptyset(&none);
    ::sigfillset(&all);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setsigmask(&attributes, &none);
    ::posix_spawnattr_setsigdefault(&attributes, &all);
    ::posix_spawnattr_setflags(&attributes,
                               POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    std::string program = "/bin/sh";
    std::string option = "-c";
    const std::array<char*, 4> arguments{program.data(), option.data(), command.data(), nullptr};
    const int code = ::posix_spawn(&pid_, program.c_str(), &actions, &attributes, arguments.data(), environ);
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (code != 0) throw Outage("/bin/sh did not start: " + system_message(code));
  }

  ~Shell() override {
    if (ended_) return;
    ::kill(-pid_, SIGKILL);
    while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  // Returns false while the shell runs. Throws Outage if it failed.
  bool has_succeeded() {
    int status = 0;
    const pid_t reaped = ::waitpid(pid_, &status, WNOHANG);
    if (reaped == 0) return false;
    ended_ = true;
    if (reaped < 0) throw Outage("its exit status was lost: " + system_message(errno));
    if (WIFSIGNALED(status)) throw Outage(fmt::format("it was ended by signal {}", WTERMSIG(status)));
    if (WEXITSTATUS(status) != 0) throw Outage(fmt::format("it exited with status {}", WEXITSTATUS(status)));
    return true;
  }

 private:
  pid_t pid_ = 0;
  bool ended_ = false;
};

}  // namespace

std::string read_file(const std::string& path, const InputLimits& limits, const std::stop_token& stop) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer and ignore a stop.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_open()) throw Outage(system_message(errno));
  return read_to_end(file.get(), Clock::now(), limits, stop);
}

std::string read_text_file(const std::string& path, const InputLimits& limits, const std::stop_token& stop) {
  return as_text(read_file(path, limits, stop));
}

std::string read_command_output(const std::string& command, const InputLimits& limits,
                                const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw Outage(system_message(errno));
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  Shell shell(command, writer.get());
  writer = Descriptor();

  std::string output = read_to_end(reader.get(), start, limits, stop);
  while (!shell.has_succeeded()) {
    check_time(start, limits, stop);
    sleep_for(Milliseconds(2), stop);
  }
  return as_text(output);
}

}  // namespace tailrace::config
