#include "sim/runtime/trace.h"

#include <cstdio>

#include "base/hash.h"

namespace tailrace::sim {

void Trace::fault(const std::string& kind, std::string_view where) {
  ++faults_[kind];
  note("FAULT {}: {}", kind, where);
}

std::string Trace::tail() const {
  std::string text;
  for (const std::string& line : last_lines_) text += line;
  return text;
}

std::string Trace::line_of(std::string_view text) const {
  const auto us = std::chrono::duration_cast<std::chrono::microseconds>(runtime_.elapsed()).count();
  return fmt::format("{:3}.{:06} {:<22} {}\n", us / 1'000'000, us % 1'000'000, runtime_.thread_name(), text);
}

void Trace::add(std::string_view text) {
  constexpr std::size_t lines_kept = 300;
  const std::string& line = last_lines_.emplace_back(line_of(text));
  digest_ = hash64(line, digest_);
  if (output_ != Output::none) print(line);
  if (last_lines_.size() > lines_kept) last_lines_.pop_front();
}

// It flushes, so that the trace is whole even if the program aborts.
void Trace::print(std::string_view line) {
  fmt::print("{}", line);
  std::fflush(stdout);
}

}  // namespace tailrace::sim
