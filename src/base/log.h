#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

// Logging to standard error, from any thread.
namespace tailrace::log {

enum class Level : std::uint8_t { debug, info, warning, error };

void set_level(Level level);

// From now on each line is an object with `time`, `level` and `message`.
void use_json();

// From now on every line, of any level, goes to `writer` and nowhere else; an empty one undoes that. No other
// thread may be running.
void redirect(std::function<void(Level, std::string_view)> writer);

// Control characters in `message` are escaped, so that a name cannot forge a line.
void write(Level level, std::string_view message);

// While one exists, the lines of its thread, and of each Thread that this starts, name a pipeline. An empty
// name stands for none.
class PipelineScope {
 public:
  explicit PipelineScope(std::string name);
  PipelineScope(const PipelineScope&) = delete;
  PipelineScope& operator=(const PipelineScope&) = delete;
  ~PipelineScope();

  // The calling thread's.
  static const std::string& current();

 private:
  std::string outer_;
};

// While one exists, its thread's lines are all details. It is for code that is only being tried out.
class Muffled {
 public:
  Muffled();
  Muffled(const Muffled&) = delete;
  Muffled& operator=(const Muffled&) = delete;
  ~Muffled();
};

// Keeps `line` below the log on a terminal, until it is replaced. An empty line removes it.
void set_status_line(std::string_view line);

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tailrace::log
