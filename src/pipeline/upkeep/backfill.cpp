#include "pipeline/upkeep/backfill.h"

#include "base/failpoint.h"
#include "base/log.h"
#include "pipeline/upkeep/jobs.h"

namespace tailrace {
namespace {

// The job after this chunk; nothing if it is done.
std::optional<Job> job_after(Job job, const ChunkMerger::Chunk& chunk) {
  job.after = chunk.last.empty() ? chunk.selection.range.through : chunk.last;
  job.rows_read += chunk.rows;
  if (job.after.empty()) return std::nullopt;
  return job;
}

}  // namespace

bool continue_backfill(ChunkMerger& merger, TableReader& reader, const TableName& table, Job job,
                       Milliseconds slice) {
  // A slow condition, or one that few rows meet, must not make a transaction and its lock last long. The cost
  // of a key is counted in nanoseconds here.
  ChunkSize keys_examined(150'000'000, 100'000);
  const auto select = [&](const TableDescription& description, std::size_t rows_max) {
    if (job.key_order != description.key_order) {
      job.key_order = description.key_order;
      job.after.clear();
      job.rows_read = 0;
    }
    job.rows_estimated = description.rows_estimated;
    RowSelection selection{.range = {.after = job.after}, .where = job.where, .rows_max = rows_max};
    if (!job.where.empty())
      selection.range.through = reader.key_after(job.after, keys_examined.rows()).value_or(KeyCursor());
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
    const std::size_t keys = chunk.last.empty() ? keys_examined.rows() : chunk.rows;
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
