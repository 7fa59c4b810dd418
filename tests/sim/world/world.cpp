#include "sim/world/world.h"

#include <algorithm>
#include <csignal>
#include <system_error>

#include "base/hash.h"
#include "base/log.h"
#include "pipeline/pipeline.h"
#include "sim/models/session.h"
#include "sim/models/sink.h"
#include "sim/models/source.h"

namespace tailrace::sim {
namespace {

const World* present_world = nullptr;

// A broken invariant aborts the whole simulator, and would take the seed and the trace with it.
void show_trace_at_abort(int /*signal*/) {
  if (present_world == nullptr) return;
  fmt::print("{}seed {} fails: the program aborted\n", present_world->trace.tail(), present_world->seed);
  std::fflush(stdout);
}

Settings first_settings(int hosts) {
  Settings settings{.name = "p"};
  settings.source.database = "db";
  settings.source.port = 0;
  for (int host = 0; host < hosts; ++host)
    settings.source.hosts.push_back({"db", static_cast<std::uint16_t>(host)});
  settings.tables.include = {"s.*"};
  // Copies and renamed tables get other first letters, so that only the program's memory hides their columns.
  settings.tables.rules = {{.match = {"s.t*", "s.k*"}, .exclude_columns = {"secret"}}};
  return settings;
}

}  // namespace

World::World(std::uint64_t own_seed, const WorldOptions& options)
    : seed(own_seed),
      trace(runtime, options.output),
      database(runtime, trace, options.style, options.hosts),
      settings(first_settings(options.hosts)) {
  present_world = this;
  note_edit();
  const struct sigaction at_abort{{show_trace_at_abort}};
  sigaction(SIGABRT, &at_abort, nullptr);
  runtime.on_deadlock = [this](const std::string& text) { trace.violate("{}", text); };
  runtime.on_spin = [this] { trace.violate("all work ends: {} spins", runtime.thread_name()); };
  runtime.on_temporary_file = [this] {
    if (!temporary_folder_is_full) return;
    trace.fault("full temporary folder", "a file is refused");
    throw std::system_error(ENOSPC, std::generic_category());
  };
  log::redirect([this](log::Level level, std::string_view line) {
    if (runtime.process().dead) return;
    trace.note("{}{}", level >= log::Level::warning ? "warns: " : "logs: ", line);
    checker.check_log_line(line);
  });
}

World::~World() {
  hazards.rates = {};
  for (Program& program : programs_) {
    program.process.dead = true;
    program.process.frozen_until = {};
    program.process.stop.request_stop();
  }
  const Clock::time_point deadline = runtime.now() + std::chrono::minutes(5);
  while (!std::ranges::all_of(programs_, &Program::ended)) {
    sleep(wait_slice);
    if (runtime.now() < deadline) continue;
    trace.note("these do not end after a stop:{}", runtime.describe_threads());
    abort_on_broken_invariant("a stop ends every thread");
  }
  for (Program& program : programs_) program.thread.reset();
  log::redirect({});
  present_world = nullptr;
}

void World::reload(Program& program) {
  Settings wanted = settings;
  wanted.sink.type = program.settings.sink.type;
  trace.note("{} is told to reload", program.process.name);
  program.service->reload(std::move(wanted));
}

void World::note_edit() {
  settings.secret_digest = settings.digest = std::to_string(++edits_);
}

Service::Parts World::assemble(Program& program, Settings own) {
  const auto parts = std::make_shared<PipelineParts>(std::move(own));
  const Settings& kept = parts->settings;
  parts->source = make_model_source(kept, runtime, hazards, database);
  parts->sink = make_model_sink(kept, runtime, hazards, broker);
  parts->format = std::make_unique<Format>(kept.name, kept.format, ChangeBuilder::source_info());
  return program.parts.emplace_back(parts);
}

Program& World::start(std::string_view command, std::function<void(Program&, const Connectors&)> body) {
  Program& program = programs_.emplace_back();
  program.process.name = fmt::format("{}-{}", command, programs_.size());
  program.settings = settings;
  if (!broker.has_topics) program.settings.sink.type = SinkType::file;
  trace.note("starts {}", program.process.name);
  program.thread = runtime.start_process(program.process, [this, &program, body = std::move(body)] {
    try {
      body(program, *assemble(program, program.settings));
    } catch (const Error& error) {
      program.error = error;
    } catch (const Interrupted&) {
      require(program.process.stop.stop_requested(), "only a stop interrupts a command");
    } catch (const std::exception& error) {
      if (!program.process.dead)
        trace.violate("{} ends with an internal error: {}", program.process.name, error.what());
    }
    program.ended = true;
    if (program.process.dead) return;
    trace.note("exits{}{}", program.error ? ": " : "", program.error ? program.error->what() : "");
    if (program.error) checker.check_log_line(program.error->what() + program.error->fix());
    on_exit(program);
  });
  return program;
}

Program& World::run(const RunOptions& options) {
  const char* const command = options.standby ? "standby" : "run";
  const auto body = [options, own_tuning = tuning](Program& program, const Connectors& connectors) {
    const std::stop_token stop = program.process.stop.get_token();
    if (program.service) {
      program.service->run(stop);
      return;
    }
    run_pipeline({.settings = program.settings,
                  .source = *connectors.source,
                  .format = *connectors.format,
                  .sink = *connectors.sink,
                  .monitor = program.monitor,
                  .until_caught_up = options.until_caught_up,
                  .resync = options.resync,
                  .rekeyed = options.rekeyed,
                  .tuning = own_tuning,
                  .standby = options.standby},
                 stop);
  };
  // Its thread does not begin before this one waits.
  Program& started = start(options.resync ? "resync" : command, body);
  started.runs_pipeline = true;
  if (options.resync || !options.rekeyed.empty()) return started;
  Service::Options own{.until_caught_up = options.until_caught_up,
                       .standby = options.standby,
                       .restarts = options.restarts,
                       .tuning = tuning};
  own.assemble = [this, &started](const Settings& wanted, bool /*runs_pipeline*/, const std::stop_token&) {
    return assemble(started, wanted);
  };
  started.service = std::make_unique<Service>(started.settings, started.monitor, std::move(own));
  return started;
}

Program& World::verify(bool repairs, std::function<void(const Verification&)> on_done) {
  return start("verify", [repairs, on_done = std::move(on_done)](Program& program,
                                                                 const Connectors& connectors) {
    const std::stop_token stop = program.process.stop.get_token();
    PipelineView pipeline(program.settings, *connectors.sink, "verify", stop);
    const TableStates tables = pipeline.state().tables();
    Verification found{.live = connectors.sink->is_live(stop)};
    if (repairs && !found.live) pipeline.require_live("--repair");

    Verifier verifier(program.settings, *connectors.source, *connectors.format, pipeline, found.live, stop);
    Request repair{.kind = Request::Kind::repair, .id = random_id()};
    std::vector<TableName> names;
    for (const auto& [name, table] : tables) names.push_back(name);
    verifier.verify(names, false, [&](const TableVerdict& verdict) {
      if (found.verdicts.emplace_back(verdict).differs()) repair.tables.push_back(verdict.table);
    });
    if (repairs && !repair.tables.empty()) pipeline.send_and_await(repair);
    if (!program.process.dead) on_done(found);
  });
}

Program& World::request(const Request& request, bool waits) {
  return start("request", [request, waits](Program& program, const Connectors& connectors) {
    PipelineView pipeline(program.settings, *connectors.sink, "backfill", program.process.stop.get_token());
    if (waits) {
      pipeline.send_and_await(request);
    } else {
      pipeline.topics().send(request);
    }
  });
}

bool World::wait_until(const std::function<bool()>& holds, Clock::duration limit) {
  for (const Clock::time_point deadline = runtime.now() + limit; !trace.violation(); sleep(wait_slice)) {
    if (holds()) return true;
    if (runtime.now() >= deadline) break;
  }
  return false;
}

bool World::is_caught_up() {
  const State* const state = broker.state();
  const auto is_idle = [](const auto& entry) { return entry.second.jobs.empty() && !entry.second.snapshot; };
  return state != nullptr && state->checkpoint.position == position_at(database.log().size()) &&
         state->checkpoint.requests_read == std::ssize(broker.requests) &&
         std::ranges::all_of(state->tables(), is_idle);
}

void World::settle(const std::function<void()>& meanwhile) {
  const Clock::duration quiet_time = tuning.catalog_interval * 2 + std::chrono::seconds(1);
  Clock::time_point quiet_since = runtime.now();
  std::size_t events = 0;
  const bool has_settled = wait_until([&] {
    meanwhile();
    // An instance that is only starting has not looked at the catalog yet.
    const bool is_streaming = std::ranges::any_of(running(), [&](Program* program) {
      if (&program->process != broker.last_opener) return false;
      const MetricsSnapshot metrics = program->monitor.read();
      return metrics.phase == MetricsSnapshot::Phase::streaming && !metrics.outage;
    });
    if (std::exchange(events, checker.events().size()) != events || !is_streaming || !is_caught_up())
      quiet_since = runtime.now();
    return runtime.now() - quiet_since >= quiet_time;
  });
  if (!has_settled) trace.violate("all work ends: the pipeline has not caught up in five minutes");
}

std::vector<Program*> World::running() {
  std::vector<Program*> found;
  for (Program& program : programs_) {
    if (program.ended) program.thread.reset();
    if (!program.ended && !program.process.dead) found.push_back(&program);
  }
  return found;
}

}  // namespace tailrace::sim
