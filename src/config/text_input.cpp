#include "config/text_input.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>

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

std::string to_utf8(std::string bytes, const char* encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Outage(fmt::format("it is in {}, which this system cannot convert", encoding));
  }
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  if (in_left != 0) throw Outage(fmt::format("it starts as {}, but is not valid in that encoding", encoding));
  text.resize(text.size() - out_left);
  return text;
}

std::string without_byte_order_mark(std::string bytes) {
  using namespace std::string_view_literals;
  // The mark of UTF-32LE starts with that of UTF-16LE.
  constexpr std::array marks{std::pair{"\xff\xfe\0\0"sv, "UTF-32LE"}, std::pair{"\0\0\xfe\xff"sv, "UTF-32BE"},
                             std::pair{"\xff\xfe"sv, "UTF-16LE"}, std::pair{"\xfe\xff"sv, "UTF-16BE"}};
  for (const auto& [mark, encoding] : marks) {
    if (bytes.starts_with(mark)) return to_utf8(bytes.substr(mark.size()), encoding);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

// A shell in a process group of its own, which is killed unless the shell was seen to end.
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

  // False while it runs. Throws if it ended badly.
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

std::string read_text_file(const std::string& path, const InputLimits& limits, const std::stop_token& stop) {
  // Opening a named pipe would otherwise wait for its writer, past any stop.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_open()) throw Outage(system_message(errno));
  return without_byte_order_mark(read_to_end(file.get(), Clock::now(), limits, stop));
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
  return without_byte_order_mark(std::move(output));
}

}  // namespace tailrace::config
