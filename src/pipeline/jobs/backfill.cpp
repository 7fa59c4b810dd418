#include "pipeline/jobs/backfill.h"

#include <fmt/core.h>
#include "base/failpoint.h"
#include "base/log.h"
#include "transform/condition_sql.h"

namespace tailrace {
namespace {

class Backfill {
 public:
  explicit Backfill(const JobTurn& turn) : turn_(turn), job_(turn.job) {}

  TurnResult run(ChunkMerger& merger) {
    if (job_.after.empty()) log::info("backfill: reading {}", turn_.table.dotted());
    const auto deadline = Clock::now() + turn_.context.tuning.backfill_slice;
    do {
      const auto chunk = merger.merge(turn_, std::bind_front(&Backfill::select, this),
                                      std::bind_front(&Backfill::progress, this));
      if (!chunk) return TurnResult::table_busy;
      turn_.context.pacer.pace(chunk->rows, turn_.stop);
      TAILRACE_FAILPOINT("backfill.chunk-merged");
      keys_examined_.learn(chunk->last.empty() ? keys_in_range_ : chunk->rows,
                           std::chrono::nanoseconds(chunk->read_time).count());
      job_ = job_after(*chunk);
    } while (!job_.after.empty() && Clock::now() < deadline);
    if (job_.after.empty())
      log::info("backfill: {} is done, {} rows read", turn_.table.dotted(), job_.rows_read);
    return TurnResult::progressed;
  }

 private:
  RowSelection select(const TableDescription& table, std::size_t rows_max) {
    TableReader& reader = turn_.reader;
    sends_updates_ = turn_.context.router.keying_of(*table.schema) == Keying::exact;
    // In storage order an update can move a row behind the cursor, so each one must get a record.
    const bool skips = turn_.context.router.topics().rule_for(turn_.table).skip_unchanged.value_or(false);
    const std::optional<std::string> storage_order =
        sends_updates_ && !skips ? reader.use_storage_order(job_.after.empty() ? "" : job_.key_order)
                                 : std::nullopt;
    if (const std::string order = storage_order.value_or(table.key_order); job_.key_order != order) {
      job_.key_order = order;
      job_.after.clear();
      job_.rows_read = 0;
    }
    job_.rows_estimated = table.rows_estimated;
    RowSelection selection{.where = condition(*table.schema), .rows_max = rows_max};
    selection.range.after = job_.after;
    keys_in_range_ = storage_order ? rows_max : keys_examined_.rows();
    if (!job_.where.empty()) keys_in_range_ = std::min(keys_in_range_, keys_examined_.rows());
    if (storage_order || !job_.where.empty())
      selection.range.through = reader.key_after(job_.after, keys_in_range_).value_or(KeyCursor());
    return selection;
  }

  // Anyone who may write to the control topic can have made the request, and columns can be renamed or hidden
  // while it is worked on. So each chunk checks the condition again.
  std::string condition(const TableSchema& table) const {
    if (job_.where.empty()) return {};
    try {
      return backfill_condition_sql(job_.where, table, turn_.context.router.transformer(), turn_.reader);
    } catch (const BadCondition& error) {
      throw Failure(fmt::format("the backfill's condition is refused {}", error.what()), condition_fix);
    }
  }

  // Its cursor is empty if the chunk is the table's last.
  Job job_after(const ChunkMerger::Chunk& chunk) const {
    Job job = job_;
    job.after = chunk.last.empty() ? chunk.selection.range.through : chunk.last;
    job.rows_read += chunk.rows;
    return job;
  }

  TableEvents progress(const ChunkMerger::Chunk& chunk) const {
    Job job = job_after(chunk);
    // Only a repair removes keys, so a backfill is the last word only where there can be none.
    const bool ends_lag = job.where.empty() && (!sends_updates_ || turn_.topics == nullptr);
    if (job.after.empty())
      return {table_event::JobEnded{.table = turn_.table, .id = job.id, .ends_lag = ends_lag}};
    return {table_event::JobAdvanced{turn_.table, std::move(job)}};
  }

  const JobTurn& turn_;
  Job job_;
  bool sends_updates_ = false;
  // A slow condition, or one that few rows meet, must not make a transaction and its lock last long. So a
  // chunk examines only as many keys as take about 150 ms; this counts nanoseconds in place of bytes.
  ChunkSize keys_examined_{150'000'000, 100'000};
  std::size_t keys_in_range_ = 0;
};

}  // namespace

std::string backfill_condition_sql(const std::string& where, const TableSchema& table,
                                   const Transformer& transformer, const TableReader& reader) {
  return condition_sql(parse_condition(where), transformer.clear_columns(table), reader.quoting());
}

TurnResult continue_backfill(const JobTurn& turn, ChunkMerger& merger) {
  return Backfill(turn).run(merger);
}

}  // namespace tailrace
