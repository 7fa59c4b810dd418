#include "pipeline/jobs/backfill.h"

#include <algorithm>

#include "base/failpoint.h"
#include "base/log.h"
#include "pipeline/tables/jobs.h"
#include "transform/condition_sql.h"

namespace tailrace {
namespace {

// The job after this chunk; nothing if it is done.
std::optional<Job> job_after(Job job, const ChunkMerger::Chunk& chunk) {
  job.after = chunk.last.empty() ? chunk.selection.range.through : chunk.last;
  job.rows_read += chunk.rows;
  if (job.after.empty()) return std::nullopt;
  return job;
}

// Anyone who may write to the control topic can have made the request, and columns can be renamed or hidden
// while it is worked on. So each chunk checks the condition again.
std::string checked_condition(const Job& job, const TablePtr& table, const Router& router,
                              const TableReader& reader) {
  if (job.where.empty()) return {};
  try {
    return backfill_condition_sql(job.where, table, router, reader);
  } catch (const BadCondition& error) {
    throw Failure(fmt::format("the backfill's condition is refused {}", error.what()), condition_fix);
  }
}

}  // namespace

std::string backfill_condition_sql(const std::string& where, const TablePtr& table, const Router& router,
                                   const TableReader& reader) {
  return condition_sql(parse_condition(where), router.clear_columns(table), reader.quoting());
}

bool continue_backfill(ChunkMerger& merger, TableReader& reader, const TableName& table, Job job,
                       Milliseconds slice) {
  // A slow condition, or one that few rows meet, must not make a transaction and its lock last long. The cost
  // of a key is counted in nanoseconds here.
  ChunkSize keys_examined(150'000'000, 100'000);
  std::size_t keys_in_range = 0;
  const auto select = [&](const TableDescription& description, std::size_t rows_max) {
    const bool sends_updates = merger.router().keying_of(*description.schema) == Keying::exact;
    const std::optional<std::string> storage_order =
        sends_updates ? reader.use_storage_order(job.after.empty() ? "" : job.key_order) : std::nullopt;
    if (const std::string order = storage_order.value_or(description.key_order); job.key_order != order) {
      job.key_order = order;
      job.after.clear();
      job.rows_read = 0;
    }
    job.rows_estimated = description.rows_estimated;
    RowSelection selection{.range = {.after = job.after},
                           .where = checked_condition(job, description.schema, merger.router(), reader),
                           .rows_max = rows_max};
    keys_in_range = storage_order ? rows_max : keys_examined.rows();
    if (!job.where.empty()) keys_in_range = std::min(keys_in_range, keys_examined.rows());
    if (storage_order || !job.where.empty())
      selection.range.through = reader.key_after(job.after, keys_in_range).value_or(KeyCursor());
    return selection;
  };
  const auto step = [&](const ChunkMerger::Chunk& chunk) -> std::function<void(State&)> {
    return [table, id = job.id, next = job_after(job, chunk)](State& state) {
      if (next) {
        update_job(state, table, id, [&](Job& stored) { stored = *next; });
      } else {
        end_job(state, table, id);
      }
    };
  };

  for (const auto deadline = Clock::now() + slice; Clock::now() < deadline;) {
    const ChunkMerger::Chunk chunk = merger.merge(table, select, step);
    TAILRACE_FAILPOINT("backfill.chunk-merged");
    const std::size_t keys = chunk.last.empty() ? keys_in_range : chunk.rows;
    keys_examined.learn(keys, std::chrono::nanoseconds(chunk.read_time).count());
    const std::optional<Job> next = job_after(job, chunk);
    if (!next) {
      log::info("backfill: {} is done, {} rows read", table.dotted(), job.rows_read + chunk.rows);
      return true;
    }
    job = *next;
  }
  return false;
}

}  // namespace tailrace
