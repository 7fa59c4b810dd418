#pragma once

#include <atomic>
#include <list>
#include <optional>

#include "cli/commands.h"
#include "cli/file_set.h"
#include "cli/hosted_pipeline.h"
#include "config/pipeline_files.h"
#include "ops/http_server.h"

namespace tailrace::cli {

// Runs the pipelines of several files, each on a thread of its own, and keeps them in line with the files at
// each SIGHUP. For one thread.
class PipelineGroup {
 public:
  PipelineGroup(PipelineFiles files, const RunOptions& options);
  PipelineGroup(const PipelineGroup&) = delete;
  PipelineGroup& operator=(const PipelineGroup&) = delete;
  ~PipelineGroup();

  // Returns the exit code, after a stop or once every pipeline has ended for good.
  int run(const std::stop_token& stop);

 private:
  struct Member {
    static constexpr int not_ended = -1;

    std::unique_ptr<HostedPipeline> pipeline;
    bool is_started = false;
    std::atomic<int> exit_code{not_ended};
    Thread thread;

    bool has_ended() const { return exit_code != not_ended; }
  };
  using Members = std::list<Member>;

  void reload();
  void apply(std::vector<LoadedFile> files);
  void follow_renames(const std::vector<LoadedFile>& files);
  void retire_unwanted(const std::vector<LoadedFile>& files);
  static bool needs_fresh_start(Member& member, const LoadedFile& file);
  void add(LoadedFile file, bool defers);
  void check_room() const;
  void start_waiting();
  static void run_member(Member& member, const std::stop_token& stop);
  void show();
  Member* member_at(const std::string& path);

  const PipelineFiles files_;
  const RunOptions options_;
  const std::size_t open_files_max_;
  Members members_;
  Members retired_;  // They have been told to stop.
  std::optional<Address> port_;
  std::optional<ops::HttpServer> server_;
};

}  // namespace tailrace::cli
