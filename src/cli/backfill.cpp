#include <fmt/core.h>

#include <algorithm>

#include "base/hash.h"
#include "base/log.h"
#include "cli/commands.h"
#include "config/condition.h"
#include "connector/table_lock.h"
#include "pipeline/jobs/backfill.h"
#include "pipeline/tables/transitions.h"
#include "verify/pipeline_view.h"

namespace tailrace::cli {
namespace {

// The pipeline checks the condition too, but a mistake is better reported by the command that has it.
void try_condition(const Wiring& wiring, const State& state, const Request& request,
                   const std::stop_token& stop) {
  Transformer transformer(wiring.settings.tables);
  transformer.hidden().load(state);
  const auto reader = wiring.source->open_table_reader(state, stop);
  for (const TableName& table : request.tables) {
    const std::optional<TableDescription> found = open_when_unlocked(*reader, table, stop);
    if (!found) throw Failure(table.dotted() + " does not exist");
    try {
      const std::string where = backfill_condition_sql(request.where, *found->schema, transformer, *reader);
      reader->select({.range = {.through = reader->key_after({}, 1).value_or(KeyCursor())},
                      .where = where,
                      .rows_max = 1});
      while (reader->next()) {
      }
    } catch (const BadCondition& error) {
      throw UsageError(fmt::format("--where is refused for {} {}", table.dotted(), error.what()),
                       condition_fix);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failure) throw;
      throw UsageError(fmt::format("--where does not fit {}: {}", table.dotted(), error.what()),
                       "compare each column with values of its type");
    }
    reader->close();
  }
}

struct BackfillAction {
  Request::Kind kind;
  const char* name;
  const char* done;
};

BackfillAction action_of(const BackfillOptions& options) {
  using Kind = Request::Kind;
  if (options.pause) return {Kind::pause, "pause", "the pause is in force"};
  if (options.resume) return {Kind::resume, "resumption", "the resumed work is done"};
  if (options.cancel)
    return {options.all ? Kind::cancel_all : Kind::cancel, "cancellation", "the cancellation is done"};
  return {Kind::backfill, "backfill", "the backfill is done"};
}

// Says where the request will not do what its sender may expect. Earlier requests may still be on their way,
// so this is no reason to refuse it.
void warn_of_surprises(const Request& request, const TableStates& tables) {
  using Kind = Request::Kind;
  bool has_work = false;
  bool is_paused = false;
  for (const TableName& name : request.tables) {
    const TableState& table = tables.at(name);
    has_work = has_work || table.snapshot || !table.jobs.empty();
    is_paused = is_paused || table.is_paused;
    const auto is_cancelled = [](const Job& job) { return job.requested && job.kind == Job::Kind::backfill; };
    if (request.kind == Kind::cancel && (table.snapshot || !std::ranges::all_of(table.jobs, is_cancelled)))
      log::warning("{} has a first read or a repair, which goes on; add --all to end that too",
                   name.dotted());
    if (request.kind == Kind::backfill && table.is_paused)
      log::warning("the work on {} is paused, so the backfill waits for --resume", name.dotted());
  }
  if ((request.kind == Kind::pause || request.kind == Kind::cancel_all) && !has_work)
    log::warning("no read or repair of these tables is under way");
  if (request.kind == Kind::resume && !is_paused) log::warning("none of these tables is paused");
}

}  // namespace

int backfill(const Wiring& wiring, const BackfillOptions& options, const std::stop_token& stop) {
  PipelineView pipeline(wiring.settings, *wiring.sink, "backfill", stop);
  const BackfillAction action = action_of(options);
  Request request{.kind = action.kind, .id = random_id(), .where = options.where};
  request.tables = action.kind == Request::Kind::backfill
                       ? pipeline.keyed_tables(options.tables, options.where.empty() ? lacks_rows : nullptr)
                       : pipeline.matching_tables(options.tables);
  if (!request.where.empty()) try_condition(wiring, pipeline.state(), request, stop);
  warn_of_surprises(request, pipeline.state().tables());
  if (options.wait) {
    pipeline.require_live("--wait");
    pipeline.send_and_await(request);
    fmt::print("{}\n", action.done);
  } else {
    pipeline.topics().send(request);
    fmt::print("the {} is requested{}\n", action.name,
               wiring.sink->seems_live(stop) ? "" : ", and begins when the pipeline runs");
  }
  return 0;
}

}  // namespace tailrace::cli
