#include "pipeline/service.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/reload_rules.h"
#include "config/table_rules.h"
#include "config/table_selection.h"
#include "pipeline/pipeline_check.h"

namespace tailrace {
namespace {

// The error that is being handled, whatever its type.
Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return Failure(error.what());
  }
}

// A table with no key, or with a hidden one, stores no cursor, so a new attempt would read it from its start.
// That does not hold if it is paused, or if the new settings end its read.
bool would_repeat_reads(const MetricsSnapshot& metrics, const Settings& wanted) {
  if (metrics.phase != MetricsSnapshot::Phase::snapshot || metrics.outage) return false;
  const TableRules rules(wanted.tables);
  return std::ranges::any_of(*metrics.tables, [&](const auto& entry) {
    const TableState& table = entry.second;
    if (!table.snapshot || table.is_paused || !(table.key.empty() || table.hides_key)) return false;
    return !table.is_new || !rules.rule_for(entry.first).skips_first_read.value_or(false);
  });
}

// A pipeline that has run only warns of a named table that is missing, since it may have been dropped. A name
// that is new in the file is more likely misspelt, and may stand in place of a table that is captured.
void check_newly_named(const Settings& running, const Settings& wanted, const std::vector<TablePtr>& tables) {
  std::vector<TableName> names;
  names.reserve(tables.size());
  for (const TablePtr& table : tables) names.push_back(table->name);
  for (const std::string& entry : TableSelection(wanted.tables).missing_from(names)) {
    if (std::ranges::count(running.tables.include, entry) > 0) continue;
    throw Failure(
        fmt::format("tables.include now names {}, which does not exist or would be left out", entry),
        "correct the name, or create the table first; `tailrace check FILE` says more");
  }
}

}  // namespace

Service::Service(Settings settings, Monitor& monitor, Options options)
    : monitor_(monitor),
      options_(std::move(options)),
      defers_(options_.defers),
      settings_(std::make_shared<const Settings>(std::move(settings))) {}

void Service::reload(Settings wanted) {
  const Lock lock(mutex_);
  wanted_ = std::make_shared<const Settings>(std::move(wanted));
  asked_.notify_all();
}

void Service::refuse(const Error& error) {
  log::error("the reload is refused, and the old settings go on: {}", error.what());
  if (!error.fix().empty()) log::error("fix: {}", error.fix());
  monitor_.note_refused_reload(error.what(), error.fix());
}

std::shared_ptr<const Settings> Service::settings() const {
  const Lock lock(mutex_);
  return settings_;
}

void Service::run(const std::stop_token& stop) {
  const Tuning& tuning = options_.tuning;
  for (Milliseconds delay = tuning.restart_delay_min; !stop.stop_requested();
       delay = std::min(delay * 2, tuning.restart_delay_max)) {
    const Clock::time_point begun = Clock::now();
    try {
      live(stop);
      release_parts();
      return;
    } catch (const std::exception&) {
      release_parts();
      const Error error = current_error();
      note_failure(error);
      if (!options_.restarts || error.kind() == ErrorKind::replaced) throw;
      if (Clock::now() - begun > tuning.restart_delay_max * 2) delay = tuning.restart_delay_min;
      log::error("{}; the pipeline has stopped, and is tried again in {}", error.what(),
                 describe_seconds(std::chrono::duration<double>(delay).count()));
      if (!error.fix().empty()) log::error("fix: {}", error.fix());
    }
    rest(delay, stop);
  }
}

// What the monitor holds is served over HTTP, where no value of a row may show.
void Service::note_failure(const Error& error) {
  if (std::exchange(has_read_rows_, false) && error.kind() == ErrorKind::failure) {
    monitor_.note_failure("an error stopped the pipeline while it read or sent rows",
                          "the log has the cause and the fix, which may name a row");
  } else {
    monitor_.note_failure(error.what(), error.fix());
  }
}

// The life of one instance.
void Service::live(const std::stop_token& stop) {
  parts_ = assemble(*settings(), stop);
  Instance instance{.defers = defers_};
  const Thread reloader("reloader", [this, pipeline_stop = stop](const std::stop_token& ended) {
    take_reloads(pipeline_stop, ended);
  });
  try {
    while (run_until_reload(instance, stop)) {
    }
  } catch (...) {
    // An operator may answer the error with `resync`, and a restart must not take the pipeline from that.
    defers_ = defers_ || instance.claimed;
    has_read_rows_ = instance.has_read_rows;
    throw;
  }
}

// Returns false once the pipeline has ended.
bool Service::run_until_reload(Instance& instance, const std::stop_token& stop) {
  std::stop_source attempts_stop;
  const std::stop_callback pass_on(stop, [&] { attempts_stop.request_stop(); });
  {
    const Lock lock(mutex_);
    attempts_stop_ = attempts_stop;
    if (accepted_) attempts_stop.request_stop();
  }
  const auto take_accepted = [this] {
    const Lock lock(mutex_);
    return std::exchange(accepted_, nullptr);
  };
  const auto on_started = [&] {
    fallback_.reset();
    instance.gives_up_at.reset();
    if (!std::exchange(is_on_trial_, false)) return;
    log::info("reloaded: the new settings are in force");
    monitor_.note_reloaded();
  };
  Parts next;
  try {
    run_pipeline({.settings = parts_->settings,
                  .source = *parts_->source,
                  .format = *parts_->format,
                  .sink = *parts_->sink,
                  .monitor = monitor_,
                  .until_caught_up = options_.until_caught_up,
                  .tuning = options_.tuning,
                  .standby = options_.standby,
                  .on_started = on_started},
                 instance, attempts_stop.get_token());
    next = take_accepted();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::replaced || stop.stop_requested()) throw;
    next = take_accepted();
    if (!next) {
      if (!fallback_ || may_hide_more(fallback_->settings, parts_->settings)) {
        if (fallback_) log::error("the old settings are not taken up again: they may send what the new hide");
        throw;
      }
      go_back(error, instance);
      return true;
    }
    log::warning("the old settings ended with an error: {}", error.what());
  }
  if (!next || stop.stop_requested()) return false;
  change_to(std::move(next), instance);
  // A standby starts only when it takes over, and by then its old settings are long out of date.
  if (!instance.claimed && instance.connected) on_started();
  return true;
}

void Service::change_to(Parts next, Instance& instance) {
  if (!std::exchange(is_on_trial_, true) && instance.connected) fallback_ = parts_;
  instance.gives_up_at.reset();
  if (fallback_ && !may_hide_more(fallback_->settings, next->settings))
    instance.gives_up_at = Clock::now() + options_.tuning.reload_time_max;
  replace_parts(std::move(next), instance);
}

void Service::go_back(const Error& error, Instance& instance) {
  refuse(Failure(fmt::format("the pipeline did not start with the new settings: {}", error.what()),
                 error.fix()));
  is_on_trial_ = false;
  instance.gives_up_at.reset();
  replace_parts(std::exchange(fallback_, nullptr), instance);
}

// No standby may see a vacancy meanwhile, so the old connector's lock is passed on, and its heartbeats go on
// until the new one has sent its own.
void Service::replace_parts(Parts next, Instance& instance) {
  next->sink->inherit(*parts_->sink);
  if (instance.presence) {
    instance.earlier_presence.reset(instance.presence.release(), [parts = parts_](Presence* presence) {
      std::default_delete<Presence>()(presence);
    });
  }
  parts_ = std::move(next);
  options_.on_parts(parts_);
  const Lock lock(mutex_);
  if (!accepted_) settings_ = std::make_shared<const Settings>(parts_->settings);
}

void Service::release_parts() {
  is_on_trial_ = false;
  fallback_.reset();
  parts_.reset();
  const Lock lock(mutex_);
  accepted_.reset();
}

// Waits before a restart, which a reload brings forward. Nothing runs that its settings could disturb, so
// the restart itself tries them.
void Service::rest(Milliseconds delay, const std::stop_token& stop) {
  try {
    assemble(*settings(), stop);  // Whoever watches the pipeline lets go of the old parts, and their locks.
  } catch (const Error&) {
    log::debug("the restart will meet the same error");
  }
  release_freed_memory();
  Wanted wanted;
  {
    const Lock lock(mutex_);
    asked_.wait_for(mutex_, delay, [this]() REQUIRES(mutex_) { return wanted_ != nullptr; }, stop);
    wanted = std::exchange(wanted_, nullptr);
  }
  if (!wanted) return;
  try {
    const std::shared_ptr<const Settings> running = settings();
    check_reloadable(*running, *wanted);
    monitor_.note_reload_accepted();
    is_on_trial_ = wanted->secret_digest != running->secret_digest;
    const Lock lock(mutex_);
    settings_ = wanted;
  } catch (const Error& error) {
    refuse(error);
  }
}

Service::Parts Service::assemble(const Settings& settings, const std::stop_token& stop) {
  Parts parts = options_.assemble(settings, true, stop);
  options_.on_parts(parts);
  return parts;
}

void Service::take_reloads(const std::stop_token& pipeline_stop, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    Wanted wanted;
    {
      const Lock lock(mutex_);
      if (!asked_.wait(mutex_, [this]() REQUIRES(mutex_) { return wanted_ != nullptr; }, stop)) return;
      wanted = wanted_;
    }
    try {
      consider(wanted, pipeline_stop, stop);
    } catch (const Interrupted&) {
      return;
    } catch (const std::exception&) {
      if (stop.stop_requested()) return;
      refuse(current_error());
    }
    const Lock lock(mutex_);
    if (wanted_ == wanted) wanted_.reset();
  }
}

// Accepts the settings, or throws Error. The pipeline runs on until they are accepted.
void Service::consider(const Wanted& wanted, const std::stop_token& pipeline_stop,
                       const std::stop_token& stop) {
  const std::shared_ptr<const Settings> running = settings();
  if (wanted->secret_digest == running->secret_digest) {
    log::info("nothing to reload: the settings are unchanged");
    monitor_.note_reload_accepted();
    return;
  }
  check_reloadable(*running, *wanted);
  log::info("reloading: trying the new settings");
  const char* reason = nullptr;
  const auto wait = [&](const char* because) {
    if (std::exchange(reason, because) != because) log::warning("the reload waits, since {}", because);
    sleep_for(options_.tuning.catalog_interval / 3, stop);
    check_stop(stop);
  };
  for (;;) {
    if (!is_wanted(wanted)) return;
    const MetricsSnapshot before = monitor_.read();
    if (would_repeat_reads(before, *wanted) && !may_hide_more(*running, *wanted)) {
      wait("the snapshot of a table with no key, or with a hidden one, would have to begin again");
      continue;
    }
    try {
      try_out(*running, *wanted, stop);
      break;
    } catch (const Error& error) {
      // If the running settings reach the database and the sink, the new ones are at fault.
      if (error.kind() != ErrorKind::outage || (!before.outage && !monitor_.read().outage)) throw;
      wait("the new settings cannot be tried during the outage");
    }
  }
  Parts parts = options_.assemble(*wanted, true, pipeline_stop);
  monitor_.note_reload_accepted();
  std::stop_source attempts_stop;
  {
    const Lock lock(mutex_);
    accepted_.swap(parts);
    settings_ = wanted;
    attempts_stop = attempts_stop_;
  }
  attempts_stop.request_stop();
}

void Service::try_out(const Settings& running, const Settings& wanted, const std::stop_token& stop) {
  const Milliseconds time_max = options_.tuning.reload_time_max;
  std::stop_source trial;
  const std::stop_callback pass_on(stop, [&] { trial.request_stop(); });
  const Thread timer("reload-timer", [&](const std::stop_token& ended) {
    if (sleep_for(time_max, ended)) trial.request_stop();
  });
  try {
    const Parts parts = options_.assemble(wanted, false, trial.get_token());
    if (wanted.sink.brokers != running.sink.brokers &&
        monitor_.read().phase != MetricsSnapshot::Phase::starting &&
        !parts->sink->read_state(trial.get_token())) {
      throw Failure("sink.brokers names a cluster that does not have this pipeline's state",
                    "name brokers of the same cluster; another cluster takes a new pipeline");
    }
    check_newly_named(running, wanted, rehearse_start(*parts, trial.get_token()));
  } catch (const Interrupted&) {
    check_stop(stop);
    throw Outage(fmt::format("the new settings could not be tried within {} s", time_max.count() / 1000),
                 "run `tailrace check` on the file to see what it waits for, and reload again");
  }
}

bool Service::is_wanted(const Wanted& wanted) const {
  const Lock lock(mutex_);
  return wanted_ == wanted;
}

}  // namespace tailrace
