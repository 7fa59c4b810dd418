#include "cli/pipeline_group.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "base/log.h"
#include "cli/signals.h"

namespace tailrace::cli {
namespace {

// The usual soft limit of 1,024 is too low for a few dozen pipelines.
std::size_t raise_limit_on_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

bool cannot_run_together(HostedPipeline& one, HostedPipeline& other) {
  if (one.service() == nullptr || other.service() == nullptr) return false;
  try {
    check_no_clash(*one.service()->settings(), *other.service()->settings(), other.path);
    return false;
  } catch (const UsageError&) {
    return true;
  }
}

}  // namespace

PipelineGroup::PipelineGroup(PipelineFiles files, const RunOptions& options)
    : files_(std::move(files)), options_(options), open_files_max_(raise_limit_on_open_files()) {}

// All are told to stop before any is waited for.
PipelineGroup::~PipelineGroup() {
  for (Member& member : members_) member.thread.request_stop();
}

int PipelineGroup::run(const std::stop_token& stop) {
  constexpr Milliseconds turn{250};
  constexpr int turns_between_looks = 4;
  apply(load_files(files_.list_some()));
  show();
  // If a reload leaves nothing to run, the process waits for the next one.
  bool may_end = true;
  for (int turns = 0; !stop.stop_requested(); ++turns %= turns_between_looks) {
    retired_.remove_if([](const Member& member) { return !member.is_started || member.has_ended(); });
    start_waiting();
    if (may_end && retired_.empty() && std::ranges::all_of(members_, &Member::has_ended)) {
      int code = 0;
      for (const Member& member : members_) code = worse_exit_code(code, member.exit_code);
      return code;
    }
    if (server_ && turns == 0) {
      for (const Member& member : members_) member.pipeline->compare_with_file();
    }
    if (!await_hangup(turn, stop)) continue;
    reload();
    may_end = options_.until_caught_up || !std::ranges::all_of(members_, &Member::has_ended);
  }
  return 0;
}

void PipelineGroup::reload() {
  std::vector<std::string> paths;
  try {
    paths = files_.list();
  } catch (const Error& error) {
    for (const Member& member : members_) {
      const log::PipelineScope scope(member.pipeline->name());
      if (Service* service = member.pipeline->service()) service->refuse(error);
    }
    return;
  }
  std::vector<LoadedFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) {
    files.push_back(is_read_once(path) ? LoadedFile{path, std::nullopt, cannot_read_again(path)}
                                       : std::move(load_files({path}).front()));
  }
  apply(std::move(files));
  try {
    show();
  } catch (const Error& error) {
    log_error(error);  // The port is taken. The pipelines matter more, and the next reload tries again.
  }
}

void PipelineGroup::apply(std::vector<LoadedFile> files) {
  follow_renames(files);
  std::set<std::string> known;
  for (const Member& member : members_) {
    if (member.is_started) known.insert(member.pipeline->path);
  }
  retire_unwanted(files);

  // What runs comes first: a file that clashes with it is refused, and it is not.
  std::vector<LoadedFile> running;
  for (const Member& member : members_)
    running.push_back({member.pipeline->path, *member.pipeline->service()->settings()});
  std::vector<LoadedFile> newcomers;
  for (LoadedFile& file : files) {
    Member* const member = member_at(file.path);
    if (member == nullptr) {
      newcomers.push_back(std::move(file));
      continue;
    }
    std::vector<LoadedFile> own{std::move(file)};
    std::optional<Address> any_port;  // The service refuses a change of it.
    refuse_clashes(own, running, any_port);
    const log::PipelineScope scope(member->pipeline->name());
    if (own.front().error) {
      member->pipeline->service()->refuse(*own.front().error);
    } else {
      member->pipeline->service()->reload(*own.front().settings);
      running.push_back(std::move(own.front()));
    }
  }
  if (!server_) port_.reset();
  refuse_clashes(newcomers, running, port_);
  for (LoadedFile& file : newcomers) {
    const bool defers = known.contains(file.path);
    add(std::move(file), defers);
  }
}

// A pipeline whose file has only got another name goes on.
void PipelineGroup::follow_renames(const std::vector<LoadedFile>& files) {
  for (const Member& member : members_) {
    HostedPipeline& pipeline = *member.pipeline;
    if (std::ranges::count(files, pipeline.path, &LoadedFile::path) > 0) continue;
    const auto is_its = [&](const LoadedFile& file) {
      const Member* const owner = member_at(file.path);
      return file.settings && file.settings->name == pipeline.name() &&
             (owner == nullptr || owner->pipeline->service() == nullptr);
    };
    if (std::ranges::count_if(files, is_its) == 1) pipeline.path = std::ranges::find_if(files, is_its)->path;
  }
}

// Afterwards each member has a file and a service.
void PipelineGroup::retire_unwanted(const std::vector<LoadedFile>& files) {
  for (auto next = members_.begin(); next != members_.end();) {
    const auto member = next++;
    const auto file = std::ranges::find(files, member->pipeline->path, &LoadedFile::path);
    if (file != files.end() && !needs_fresh_start(*member, *file)) continue;
    if (file == files.end() && member->is_started) {
      const log::PipelineScope scope(member->pipeline->name());
      log::warning(
          "{} is gone, so the pipeline stops; its state and any slot stay, and a slot keeps log on the "
          "database's disk until `tailrace drop` is run with the file",
          member->pipeline->path);
    }
    member->thread.request_stop();
    retired_.splice(retired_.end(), members_, member);
  }
}

// A pipeline that has ended, or has never got going, has nothing that a reload would have to keep.
bool PipelineGroup::needs_fresh_start(Member& member, const LoadedFile& file) {
  const Service* const service = member.pipeline->service();
  if (service == nullptr) return true;
  if (!file.settings) return false;
  if (member.exit_code == 0) return file.settings->secret_digest != service->settings()->secret_digest;
  const MetricsSnapshot metrics = member.pipeline->monitor().read();
  return member.has_ended() || (metrics.failure && metrics.phase == MetricsSnapshot::Phase::starting);
}

void PipelineGroup::add(LoadedFile file, bool defers) {
  try {
    if (!file.error) check_room();
  } catch (const Error& error) {
    file.error = error;
  }
  if (!file.error) {
    Service::Options options{.until_caught_up = options_.until_caught_up,
                             .standby = options_.standby,
                             .restarts = !options_.until_caught_up,
                             .defers = defers};
    members_.emplace_back().pipeline =
        std::make_unique<HostedPipeline>(file.path, std::move(*file.settings), std::move(options));
    return;
  }
  // The name shows over HTTP. No pipeline's has a space.
  const std::string short_name = "file " + std::filesystem::path(file.path).filename().string();
  const bool is_taken = std::ranges::any_of(
      members_, [&](const Member& member) { return member.pipeline->name() == short_name; });
  const std::string name = is_taken ? "file " + std::filesystem::absolute(file.path).string() : short_name;
  const log::PipelineScope scope(name);
  log_error(*file.error);
  Member& member = members_.emplace_back();
  member.pipeline = std::make_unique<HostedPipeline>(file.path, name, *file.error);
  member.exit_code = exit_code_of(*file.error);
}

// A pipeline that ran out of descriptors would make the others fail too.
void PipelineGroup::check_room() const {
  constexpr std::size_t for_the_process = 128;
  constexpr std::size_t for_each = 64;
  const auto count = static_cast<std::size_t>(std::ranges::count_if(
      members_, [](const Member& member) { return member.pipeline->service() != nullptr; }));
  if (for_the_process + for_each * (count + 1) <= open_files_max_) return;
  throw Failure(fmt::format("the limit of {} open files leaves no room for more than {} pipelines",
                            open_files_max_, count),
                fmt::format("allow {} for each and {} more, with LimitNOFILE or `ulimit -Hn`, and restart",
                            for_each, for_the_process));
}

// A member waits for any retired one that still has its name, slot or file.
void PipelineGroup::start_waiting() {
  for (Member& member : members_) {
    if (member.is_started || member.has_ended()) continue;
    const auto is_in_the_way = [&](const Member& retired) {
      return cannot_run_together(*member.pipeline, *retired.pipeline);
    };
    if (std::ranges::any_of(retired_, is_in_the_way)) continue;
    const log::PipelineScope scope(member.pipeline->name());
    try {
      member.thread =
          Thread("pipeline", [&member](const std::stop_token& stop) { run_member(member, stop); });
      member.is_started = true;
      log::info("runs from {}", member.pipeline->path);
    } catch (const std::system_error& error) {
      const Failure failure(fmt::format("cannot start a thread: {}", error.what()),
                            "raise the limit on threads, and reload");
      log_error(failure);
      member.pipeline->monitor().note_failure(failure.what(), failure.fix());
      member.exit_code = exit_code_of(failure);
    }
  }
}

void PipelineGroup::run_member(Member& member, const std::stop_token& stop) {
  std::optional<Error> failure;
  try {
    member.pipeline->service()->run(stop);
    log::info("stopped");
  } catch (const Error& error) {
    failure = error;
  } catch (const std::exception& error) {
    failure = Failure(error.what());
  }
  if (failure) log_error(*failure);
  member.pipeline->note_end();
  member.exit_code = failure ? exit_code_of(*failure) : 0;
}

void PipelineGroup::show() {
  if (!port_) return;
  if (!server_) server_.emplace(*port_, ops::HttpServer::Layout::list);
  std::vector<std::shared_ptr<const ops::Observer>> observers;
  for (const Member& member : members_) {
    const log::PipelineScope scope(member.pipeline->name());
    observers.push_back(member.pipeline->observer());
  }
  server_->show(std::move(observers));
}

PipelineGroup::Member* PipelineGroup::member_at(const std::string& path) {
  const auto found =
      std::ranges::find_if(members_, [&](const Member& member) { return member.pipeline->path == path; });
  return found == members_.end() ? nullptr : &*found;
}

}  // namespace tailrace::cli
