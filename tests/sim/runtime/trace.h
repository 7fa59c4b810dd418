#pragma once

#include <fmt/core.h>

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "sim/runtime/simulated_runtime.h"

namespace tailrace::sim {

using Counts = std::map<std::string, std::uint64_t>;

// What happened in a run, a line at a time, and the first promise that it broke.
class Trace {
 public:
  enum class Output : std::uint8_t {
    none,
    events,  // Prints each line as it is noted: steps, faults, commits and the program's log.
    calls,   // Also prints each call of a model, each failpoint and each record.
  };

  Trace(SimulatedRuntime& runtime, Output output) : runtime_(runtime), output_(output) {}

  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    add(fmt::format(format, std::forward<Args>(args)...));
  }

  // A line that only Output::calls shows.
  template <typename... Args>
  void detail(fmt::format_string<Args...> format, Args&&... args) {
    if (output_ == Output::calls) print(line_of(fmt::format(format, std::forward<Args>(args)...)));
  }

  // Notes that the program did something wrong. Only the first is kept, since the others may follow from it.
  template <typename... Args>
  void violate(fmt::format_string<Args...> format, Args&&... args) {
    if (violation_) return;
    violation_ = fmt::format(format, std::forward<Args>(args)...);
    add("VIOLATION: " + *violation_);
  }

  // Notes and counts an injected fault.
  void fault(const std::string& kind, std::string_view where);

  const std::optional<std::string>& violation() const { return violation_; }
  const Counts& faults() const { return faults_; }
  // The last few hundred lines.
  std::string tail() const;
  // A hash of all lines and of the order of threads. It does not depend on the Output.
  std::uint64_t digest() const { return digest_ ^ runtime_.digest(); }

 private:
  std::string line_of(std::string_view text) const;
  void add(std::string_view text);
  static void print(std::string_view line);

  SimulatedRuntime& runtime_;
  const Output output_;
  std::deque<std::string> last_lines_;
  std::optional<std::string> violation_;
  Counts faults_;
  std::uint64_t digest_ = 0;
};

}  // namespace tailrace::sim
