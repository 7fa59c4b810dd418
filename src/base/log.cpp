#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>
#include <cstdio>
#include <utility>

#include <nlohmann/json.hpp>
#include "base/text.h"
#include "base/thread.h"

namespace tailrace::log {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

thread_local std::string pipeline_of_thread;
thread_local int mufflers_of_thread = 0;

struct Output {
  Output() { logger.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc); }

  Mutex mutex;
  spdlog::logger logger{"tailrace", std::make_shared<spdlog::sinks::stderr_color_sink_st>()};
  std::string status_line GUARDED_BY(mutex);
  bool is_json GUARDED_BY(mutex) = false;
  std::function<void(Level, std::string_view)> writer;
};

Output& output() {
  static Output instance;
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// What follows the level: in JSON, the value of `message` and any further field.
std::string rest_of_line(std::string_view message, bool is_json) {
  const std::string& pipeline = pipeline_of_thread;
  if (is_json)
    return json_string(message) + (pipeline.empty() ? "" : R"(,"pipeline":)" + json_string(pipeline));
  return (pipeline.empty() ? "" : '[' + printable(pipeline) + "] ") + printable(message);
}

}  // namespace

PipelineScope::PipelineScope(std::string name) : outer_(std::exchange(pipeline_of_thread, std::move(name))) {}

PipelineScope::~PipelineScope() {
  pipeline_of_thread = std::move(outer_);
}

const std::string& PipelineScope::current() {
  return pipeline_of_thread;
}

Muffled::Muffled() {
  ++mufflers_of_thread;
}

Muffled::~Muffled() {
  --mufflers_of_thread;
}

void set_level(Level level) {
  output().logger.set_level(to_spdlog(level));
}

void use_json() {
  Output& out = output();
  const Lock lock(out.mutex);
  out.is_json = true;
  out.logger.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                         spdlog::pattern_time_type::utc);
}

void redirect(std::function<void(Level, std::string_view)> writer) {
  output().writer = std::move(writer);
}

void write(Level level, std::string_view message) {
  Output& out = output();
  if (mufflers_of_thread > 0) level = Level::debug;
  if (out.writer) {
    out.writer(level, message);
    return;
  }
  if (!out.logger.should_log(to_spdlog(level))) return;
  const Lock lock(out.mutex);
  if (!out.status_line.empty()) std::fputs(erase_line, stderr);
  out.logger.log(to_spdlog(level), rest_of_line(message, out.is_json));
  std::fputs(out.status_line.c_str(), stderr);
}

void set_status_line(std::string_view line) {
  Output& out = output();
  const Lock lock(out.mutex);
  if (out.is_json || (line.empty() && out.status_line.empty())) return;
  out.status_line = printable(line);
  std::fputs((erase_line + out.status_line).c_str(), stderr);
}

}  // namespace tailrace::log
