#include <fmt/core.h>

#include "base/hash.h"
#include "cli/commands.h"
#include "connector/table_lock.h"
#include "pipeline/jobs/backfill.h"
#include "config/condition.h"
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

}  // namespace

int backfill(const Wiring& wiring, const BackfillOptions& options, const std::stop_token& stop) {
  PipelineView pipeline(wiring.settings, *wiring.sink, "backfill", stop);
  const Request request{.kind = options.cancel ? Request::Kind::cancel : Request::Kind::backfill,
                        .id = random_id(),
                        .tables = pipeline.keyed_tables(options.tables),
                        .where = options.where};
  if (!request.where.empty()) try_condition(wiring, pipeline.state(), request, stop);
  const char* what = options.cancel ? "cancellation" : "backfill";
  if (options.wait) {
    pipeline.require_live("--wait");
    pipeline.send_and_await(request);
    fmt::print("the {} is done\n", what);
  } else {
    pipeline.topics().send(request);
    fmt::print("the {} is requested{}\n", what,
               wiring.sink->seems_live(stop) ? "" : ", and begins when the pipeline runs");
  }
  return 0;
}

}  // namespace tailrace::cli
