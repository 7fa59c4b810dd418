#include "file/stdout_connector.h"

#include <poll.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>

#include "base/error.h"
#include "file/line_writer.h"

namespace tailrace::file {
namespace {

// How long a write may go on after a stop, so that a busy reader still gets its last line whole.
constexpr Milliseconds reader_grace{1000};

// The descriptor is shared with other processes, so it must stay blocking. A pipe that polls as writable
// takes PIPE_BUF bytes without waiting.
std::size_t write_bytes_max(int fd) {
  struct stat status{};
  return ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? std::string_view::npos : PIPE_BUF;
}

class StdoutSink final : public Sink {
 public:
  StdoutSink(int fd, std::stop_token stop)
      : fd_(fd),
        write_bytes_max_(write_bytes_max(fd)),
        stop_(std::move(stop)),
        lines_([this](std::string_view bytes) { send(bytes); }) {}

  std::optional<State> stored_state() override { return std::nullopt; }
  void prepare(std::span<const Topic* const>) override {}
  void write(const Batch& batch) override { lines_.write(batch); }
  void commit(const State&) override {}
  std::optional<Milliseconds> uncommitted_max() const override { return std::nullopt; }

 private:
  void send(std::string_view bytes) {
    while (!bytes.empty()) {
      wait_until_writable();
      const ssize_t count = ::write(fd_, bytes.data(), std::min(bytes.size(), write_bytes_max_));
      if (count >= 0) {
        bytes.remove_prefix(static_cast<std::size_t>(count));
      } else if (errno == EPIPE) {
        throw Failure("the reader of standard output has gone", "keep it running, or use the file sink");
      } else if (errno != EINTR && errno != EAGAIN) {
        // Not an outage, even for a full disk: with no state, another attempt would repeat every line.
        throw Failure("cannot write to standard output: " + system_message(errno),
                      "send it elsewhere, or use the file sink");
      }
    }
  }

  void wait_until_writable() {
    pollfd request{.fd = fd_, .events = POLLOUT};
    for (int timeout_ms = 0; ::poll(&request, 1, timeout_ms) <= 0;) {
      timeout_ms = static_cast<int>(wait_slice.count());
      if (!stop_.stop_requested()) continue;
      if (!give_up_at_) give_up_at_ = Clock::now() + reader_grace;
      if (Clock::now() >= *give_up_at_) throw Interrupted();
    }
  }

  int fd_;
  std::size_t write_bytes_max_;
  std::stop_token stop_;
  std::optional<Clock::time_point> give_up_at_;
  LineWriter lines_;
};

class StdoutConnector final : public SinkConnector {
 public:
  explicit StdoutConnector(int fd) : fd_(fd) {}

  bool keeps_state() const override { return false; }
  std::unique_ptr<Sink> open(std::stop_token stop) override {
    return std::make_unique<StdoutSink>(fd_, std::move(stop));
  }
  std::unique_ptr<Presence> announce(const std::string&, const std::stop_token&) override { return nullptr; }
  std::optional<State> read_state(const std::stop_token&) override { return std::nullopt; }
  bool is_live(const std::stop_token&) override { return false; }
  Findings check(std::span<const Topic* const>, const std::stop_token&) override {
    return {Finding::ok("records go to standard output, which keeps no state: every run starts afresh")};
  }
  void drop_state(const std::stop_token&) override {}

 private:
  int fd_;
};

}  // namespace

std::unique_ptr<SinkConnector> make_stdout_connector(int fd) {
  return std::make_unique<StdoutConnector>(fd);
}

}  // namespace tailrace::file
