#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

#include "base/thread.h"
#include "pipeline/parts.h"
#include "pipeline/pipeline.h"

namespace tailrace {

// Runs a pipeline through changes of its settings. A reload is a drained stop of the attempt, and a new
// attempt by the same instance, so it loses and repeats as little as any other restart. Any thread may call.
class Service {
 public:
  using Parts = std::shared_ptr<const PipelineParts>;

  struct Options {
    // Parts that are not made for running only read from a schema registry.
    std::function<Parts(const Settings&, bool runs_pipeline, const std::stop_token&)> assemble;
    // Called with the parts that are about to run.
    std::function<void(const Parts&)> on_parts = [](const Parts&) {};
    bool until_caught_up = false;
    bool standby = false;
    bool restarts = false;  // After an error it starts again, unless another instance has taken over.
    bool defers = false;    // It does not begin while another instance is live.
    Tuning tuning;
  };

  Service(Settings settings, Monitor& monitor, Options options);

  // As run_pipeline(). Call it once.
  void run(const std::stop_token& stop);

  // Returns at once. The monitor and the log tell what comes of it. A later call supersedes an earlier one.
  void reload(Settings wanted);
  // Reports a reload that does not take place.
  void refuse(const Error& error);

  // Those that run, or are about to.
  std::shared_ptr<const Settings> settings() const;

 private:
  using Wanted = std::shared_ptr<const Settings>;

  // These run on the thread that called run().
  void live(const std::stop_token& stop);
  bool run_until_reload(Instance& instance, const std::stop_token& stop);
  void change_to(Parts next, Instance& instance);
  void go_back(const Error& error, Instance& instance);
  void replace_parts(Parts next, Instance& instance);
  void note_failure(const Error& error);
  void release_parts();
  void rest(Milliseconds delay, const std::stop_token& stop);
  Parts assemble(const Settings& settings, const std::stop_token& stop);

  // These run on the reloader's thread.
  void take_reloads(const std::stop_token& pipeline_stop, const std::stop_token& stop);
  void consider(const Wanted& wanted, const std::stop_token& pipeline_stop, const std::stop_token& stop);
  void try_out(const Settings& running, const Settings& wanted, const std::stop_token& stop);
  bool is_wanted(const Wanted& wanted) const;

  Monitor& monitor_;
  const Options options_;

  // Only the thread that called run() uses these.
  bool defers_;
  bool has_read_rows_ = false;  // As the instance that has just failed.
  Parts parts_;
  bool is_on_trial_ = false;  // `parts_` came by a reload, and have not started yet.
  Parts fallback_;            // The last that did start, while `parts_` are on trial.

  mutable Mutex mutex_;
  ConditionVariable asked_;
  std::shared_ptr<const Settings> settings_ GUARDED_BY(mutex_);
  Wanted wanted_ GUARDED_BY(mutex_);  // Not yet accepted or refused.
  Parts accepted_ GUARDED_BY(mutex_);
  std::stop_source attempts_stop_ GUARDED_BY(mutex_);
};

}  // namespace tailrace
