#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "config/tuning.h"
#include "metrics/monitor.h"
#include "pipeline/service.h"
#include "sim/runtime/hazards.h"
#include "sim/world/checker.h"
#include "state/request.h"
#include "verify/verifier.h"

namespace tailrace::sim {

// One start of the program.
struct Program {
  Process process;
  Settings settings;
  bool runs_pipeline = false;
  Monitor monitor;
  std::unique_ptr<Service> service;  // Null unless the command is `run`.
  std::vector<Service::Parts>
      parts;  // All that it has had, since a commit on its way refers to their settings.
  bool ended = false;
  std::optional<Error> error;
  std::unique_ptr<Runtime::Running> thread;
};

struct RunOptions {
  bool standby = false;
  bool until_caught_up = false;
  bool resync = false;
  std::vector<TableName> rekeyed;
  bool restarts = false;  // As one of several pipelines does.
};

// What `verify` found.
struct Verification {
  bool live = false;
  std::vector<TableVerdict> verdicts;
};

struct WorldOptions {
  Database::Style style = Database::Style::postgres;
  int hosts = 1;
  Trace::Output output = Trace::Output::none;
};

// A database, a broker and the real program between them, on a simulated runtime and under the checker's eye.
// The thread that makes it directs it, and time passes only while that thread waits. One may exist at a time.
class World {
 public:
  World(std::uint64_t seed, const WorldOptions& options);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  // Each starts a process with the present settings and tuning, as the command of that name does.
  Program& run(const RunOptions& options = {});
  // `on_done` is called by that process, after any repair, unless it fails.
  Program& verify(bool repairs, std::function<void(const Verification&)> on_done);
  Program& request(const Request& request, bool waits);

  // Gives `settings` a new digest, as an edit of the file does.
  void note_edit();
  // Has a `run` take the present settings, as SIGHUP does.
  void reload(Program& program);

  void sleep(Clock::duration time) { runtime.sleep(time); }
  // False if the time runs out, or a promise is broken meanwhile.
  bool wait_until(const std::function<bool()>& holds, Clock::duration limit = std::chrono::minutes(5));
  bool wait_for(const Program& program) {
    return wait_until([&] { return program.ended; });
  }

  // Whether the stored state is at the end of the log, with no work left.
  bool is_caught_up();
  // Waits until the pipeline has been caught up, and has sent nothing, for long enough to have seen the
  // catalog. It is a violation if that takes five minutes. `meanwhile` is called again and again.
  void settle(const std::function<void()>& meanwhile = [] {});

  // The programs that have neither ended nor crashed.
  std::vector<Program*> running();

  const std::uint64_t seed;
  SimulatedRuntime runtime{seed};
  Trace trace;
  Hazards hazards{runtime, trace};
  Database database;
  Broker broker{runtime, trace};
  Settings settings;  // At first it captures the schema "s", and a rule hides `secret`.
  Checker checker{runtime, trace, database, broker, settings};

  Tuning tuning;
  bool temporary_folder_is_full = false;
  // Called by each program as it ends, unless it has crashed.
  std::function<void(const Program&)> on_exit = [](const Program&) {};

 private:
  using Connectors = PipelineParts;

  Service::Parts assemble(Program& program, Settings own);
  Program& start(std::string_view command, std::function<void(Program&, const Connectors&)> body);

  std::deque<Program> programs_;
  int edits_ = 0;
};

}  // namespace tailrace::sim
