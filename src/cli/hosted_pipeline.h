#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ops/observer.h"
#include "pipeline/service.h"

namespace tailrace::cli {

// A pipeline of `run`: its file, the service that runs it, and what watches that. One thread calls
// Service::run(), and one other may call the rest.
class HostedPipeline {
 public:
  // It fills in `options.assemble` and `options.on_parts`.
  HostedPipeline(std::string path, Settings settings, Service::Options options);
  // For a file that must not run. It has no service, and shows as failed.
  HostedPipeline(std::string path, std::string name, const Error& error);

  const std::string& name() const { return name_; }
  Service* service() { return service_ ? &*service_ : nullptr; }
  Monitor& monitor() { return monitor_; }

  // The first call begins the sampling. The result must not outlive this.
  std::shared_ptr<const ops::Observer> observer();

  // Tells the monitor whether the file still says what runs.
  void compare_with_file();

  // For a pipeline that has ended while the process goes on: lets go of what its connectors hold.
  void note_end();

  std::string path;

 private:
  void follow(const Service::Parts& parts);

  const std::string name_;
  Monitor monitor_;
  std::string file_stamp_;   // Changes when the file does.
  std::string file_digest_;  // Empty if the file is wrong or gone.

  Mutex mutex_;
  Service::Parts parts_ GUARDED_BY(mutex_);
  std::shared_ptr<ops::Observer> observer_ GUARDED_BY(mutex_);

  std::optional<Service> service_;
};

// Whether the path is a pipe or the like, which gives its content only once.
bool is_read_once(const std::string& path);
UsageError cannot_read_again(const std::string& path);

}  // namespace tailrace::cli
