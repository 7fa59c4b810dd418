#include <fmt/core.h>

#include "base/hash.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/pipeline_view.h"

namespace tailrace::cli {
namespace {

// Here a mistake is told to the one who made it.
void try_condition(const Wiring& wiring, const State& state, const Request& request,
                   const std::stop_token& stop) {
  constexpr std::size_t condition_bytes_max = 16'384;
  if (request.where.size() > condition_bytes_max || !is_utf8(request.where)) {
    throw UsageError("--where must be UTF-8, and at most 16 KiB long", "shorten it, or use a subquery");
  }
  const auto reader = wiring.source->open_table_reader(state, stop);
  for (const TableName& table : request.tables) {
    if (!reader->open(table)) throw Failure(table.dotted() + " does not exist");
    try {
      reader->select({.range = {.through = reader->key_after({}, 1).value_or(KeyCursor())},
                      .where = request.where,
                      .rows_max = 1});
      while (reader->next()) {
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::failure) throw;
      throw UsageError(
          fmt::format("--where does not fit {}: {}", table.dotted(), error.what()),
          "give one SQL condition over the table's columns, with other objects named with their schema");
    }
    reader->close();
  }
}

}  // namespace

int backfill(const Wiring& wiring, const BackfillOptions& options, const std::stop_token& stop) {
  PipelineView pipeline(wiring, "backfill", stop);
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
