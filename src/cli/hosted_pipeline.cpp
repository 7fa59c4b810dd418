#include "cli/hosted_pipeline.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <utility>

#include "base/log.h"
#include "cli/wiring.h"
#include "config/yaml/load.h"

namespace tailrace::cli {
namespace {

std::string stamp_of_file(const std::string& path) {
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) return "gone";
  return fmt::format("{} {} {} {}.{}", file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

}  // namespace

bool is_read_once(const std::string& path) {
  struct stat file{};
  return ::stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode);
}

UsageError cannot_read_again(const std::string& path) {
  return UsageError(fmt::format("{} is not a plain file, so it cannot be read again", path),
                    "run tailrace from a file");
}

HostedPipeline::HostedPipeline(std::string own_path, Settings settings, Service::Options options)
    : path(std::move(own_path)), name_(settings.name) {
  options.assemble = [](const Settings& own, bool runs_pipeline, const std::stop_token& stop) {
    return std::make_shared<const Wiring>(own, runs_pipeline, stop);
  };
  options.on_parts = [this](const Service::Parts& parts) { follow(parts); };
  service_.emplace(std::move(settings), monitor_, std::move(options));
}

HostedPipeline::HostedPipeline(std::string own_path, std::string name, const Error& error)
    : path(std::move(own_path)), name_(std::move(name)) {
  monitor_.note_failure(error.what(), error.fix());
}

std::shared_ptr<const ops::Observer> HostedPipeline::observer() {
  const Lock lock(mutex_);
  if (!observer_) {
    observer_ = std::make_shared<ops::Observer>(name_, monitor_);
    if (parts_) observer_->follow({parts_, &parts_->settings}, {parts_, parts_->source.get()});
  }
  return observer_;
}

void HostedPipeline::follow(const Service::Parts& parts) {
  const Lock lock(mutex_);
  parts_ = parts;
  if (observer_) observer_->follow({parts, &parts->settings}, {parts, parts->source.get()});
}

void HostedPipeline::note_end() {
  const Lock lock(mutex_);
  parts_.reset();
  if (observer_) observer_->follow(nullptr, nullptr);
}

void HostedPipeline::compare_with_file() {
  if (!service_ || is_read_once(path)) return;
  if (const std::string stamp = stamp_of_file(path); std::exchange(file_stamp_, stamp) != stamp) {
    try {
      const log::Muffled muffled;
      file_digest_ = load_settings(path).digest;
    } catch (const Error&) {
      file_digest_.clear();
    }
  }
  monitor_.note_file_differs(file_digest_ != service_->settings()->digest);
}

}  // namespace tailrace::cli
