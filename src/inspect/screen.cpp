#include "inspect/screen.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <utility>

#include "base/calendar.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "inspect/event.h"

namespace tailrace::inspect {
namespace {

bool is_control(char32_t point) {
  // The last three ranges are Unicode's marks of direction, and its separators of lines.
  return point < 0x20 || (point >= 0x7f && point <= 0x9f) || (point >= 0x200e && point <= 0x200f) ||
         (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

// Records escape the characters past U+FFFF, which a person would rather see.
std::string with_pairs_joined(std::string_view json) {
  constexpr std::size_t pair_bytes = 12;
  std::string result;
  for (std::size_t at = json.find('\\'); at != std::string_view::npos; at = json.find('\\')) {
    const std::string_view escape = json.substr(at, pair_bytes);
    const bool may_be_pair = escape.starts_with("\\uD") || escape.starts_with("\\ud");
    const std::string character = may_be_pair ? text_of('"' + std::string(escape) + '"') : "";
    const bool is_pair = width_of(character) == 1;
    result.append(json.substr(0, at)).append(is_pair ? std::string_view(character) : escape.substr(0, 2));
    json.remove_prefix(std::min(at + (is_pair ? pair_bytes : 2), json.size()));
  }
  return result.append(json);
}

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return value == nullptr ? "" : value;
}

// The descriptor is shared with other processes, so it must stay blocking. A pipe that polls as writable
// takes PIPE_BUF bytes without waiting.
std::size_t unblocked_bytes_max() {
  struct stat status{};
  return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? std::string_view::npos : PIPE_BUF;
}

}  // namespace

std::string escaped(std::string_view text) {
  if (is_plain_ascii(text)) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const std::string_view from = text;
    const std::optional<char32_t> point = take_code_point(text);
    if (point && !is_control(*point)) {
      result += from.substr(0, from.size() - text.size());
    } else {
      result += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(point.value_or(U'\uFFFD')));
    }
  }
  return result;
}

std::string json_line(std::string json) {
  if (is_plain_ascii(json)) return json;
  // In valid JSON these can only stand between values.
  std::ranges::replace_if(json, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return escaped(json);
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

std::string padded(std::string text, std::size_t width) {
  text.append(width - std::min(width, width_of(text)), ' ');
  return text;
}

std::string describe_time(std::int64_t time_ms) {
  constexpr std::int64_t day_ms = calendar::day_us / 1000;
  const calendar::Date date = calendar::date_of(calendar::floor_divide(time_ms, day_ms));
  const std::int64_t ms = calendar::floor_remainder(time_ms, day_ms);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", date.year, date.month, date.day,
                     ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, ms % 1000);
}

Style Style::of_standard_output() {
  if (isatty(STDOUT_FILENO) != 1) return {};
  constexpr std::size_t usual_columns = 120;
  winsize size{};
  const bool has_size = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return {has_size ? size.ws_col : usual_columns,
          environment_variable("NO_COLOR").empty() && environment_variable("TERM") != "dumb"};
}

std::string Style::paint(std::string text, Ink ink) const {
  constexpr std::array codes{2, 1, 31, 32, 33, 36};
  if (!has_colour) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(ink)), text);
}

std::string Style::value(std::string_view json, std::size_t width) const {
  std::string text = json_line(with_pairs_joined(json));
  if (columns == 0 || width_of(text) <= width) return text;
  std::string_view rest = text;
  for (std::size_t kept = 1; kept < width; ++kept) take_code_point(rest);
  text.resize(text.size() - rest.size());
  return text + "…";
}

Output::Output(std::stop_token stop) : stop_(std::move(stop)), write_bytes_max_(unblocked_bytes_max()) {}

void Output::write(std::string_view text) {
  constexpr std::size_t pending_bytes_max = 65'536;
  pending_ += text;
  if (pending_.size() >= pending_bytes_max) flush();
}

void Output::flush() {
  const std::string text = std::exchange(pending_, {});
  for (std::string_view rest = text;;) {
    pollfd request{.fd = STDOUT_FILENO, .events = POLLOUT};
    const int ready = ::poll(&request, 1, rest.empty() ? 0 : static_cast<int>(wait_slice.count()));
    if ((request.revents & (POLLERR | POLLHUP)) != 0) throw ReaderGone();
    if (rest.empty()) return;
    if (ready <= 0) {
      check_stop(stop_);
      continue;
    }
    const ssize_t count = ::write(STDOUT_FILENO, rest.data(), std::min(rest.size(), write_bytes_max_));
    if (count >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EPIPE) {
      throw ReaderGone();
    } else if (errno != EINTR && errno != EAGAIN) {
      throw Failure("cannot write to standard output: " + system_message(errno), "send it elsewhere");
    }
  }
}

}  // namespace tailrace::inspect
