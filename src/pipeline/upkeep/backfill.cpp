#include "pipeline/upkeep/backfill.h"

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
  const auto select = [&](const TableDescription& description, std::size_t rows_max) {
    if (job.key_order != description.key_order) {
      job.key_order = description.key_order;
      job.after.clear();
      job.rows_read = 0;
    }
    job.rows_estimated = description.rows_estimated;
    RowSelection selection{.range = {.after = job.after}, .where = job.where, .rows_max = rows_max};
    // A condition that few rows meet must not make one transaction, and its lock, last through the whole
    // table.
    constexpr std::size_t keys_examined_max = 50'000;
    if (!job.where.empty())
      selection.range.through = reader.key_after(job.after, keys_examined_max).value_or(KeyCursor());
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
