#include "pipeline/jobs/chunk_merger.h"

#include <algorithm>
#include "base/failpoint.h"
#include "pipeline/tables/outbox_rewrites.h"

namespace tailrace {
namespace {

// Small enough that the changes behind a chunk wait some tens of milliseconds at most.
constexpr std::size_t chunk_bytes = std::size_t{4} << 20U;

// A chunk is one commit. Under a rate, it is at most a quarter of a second's worth.
std::size_t chunk_rows_max(const JobContext& context) {
  const std::optional<int> rate = context.settings.backfill.rows_per_second;
  const std::size_t rows = std::min(context.tuning.chunk_rows_max, context.committer.delivery_records_max());
  return rate ? std::clamp<std::size_t>(*rate / 4, 1, rows) : rows;
}

// Sets `tracker` for an outbox whose first read is not over. If that outbox may not be read now, it closes
// the reader and returns false.
bool track_outbox(const JobTurn& turn, const TablePtr& shape, const KeyCursor& after,
                  std::unique_ptr<OutboxTracker>& tracker) {
  Router& router = turn.context.router;
  if (router.topics().rule_for(turn.table).outbox == nullptr) return true;
  // In this order, since the look that sees a rewrite may also end the read.
  const bool awaits_look = is_rewritten_unseen(*shape, *turn.context.tables.get());
  tracker = OutboxTracker::of(shape, router.outboxes(), router.transformer());
  if (!tracker && turn.job.requested) return true;
  const bool is_due = tracker && !awaits_look;
  if (is_due && tracker->may_read(after)) return true;
  turn.reader.close();
  if (is_due) turn.commit(table_event::OutboxReadGivenUp{turn.table});
  return false;
}

}  // namespace

ChunkMerger::ChunkMerger(TableName table, const JobContext& context)
    : table_(std::move(table)), size_(chunk_bytes, chunk_rows_max(context)) {}

std::optional<ChunkMerger::Chunk> ChunkMerger::merge(const JobTurn& turn, const Select& select,
                                                     const Progress& progress) {
  Transformer& transformer = turn.context.router.transformer();
  for (;;) {
    check_stop(turn.stop);
    StreamInjector::Window window(turn.context.injector, table_);
    turn.reader.expect_streamed();
    await_expected(turn.reader, turn.stop);

    const std::optional<TableDescription> description = turn.reader.open(table_);
    if (!description) return std::nullopt;
    const TablePtr& shape = description->schema;
    transformer.hidden().note_catalog({shape});
    const std::vector<std::string> treatments = transformer.treatments(*shape);
    Chunk chunk{select(*description, size_.rows())};
    std::unique_ptr<OutboxTracker> outbox;
    if (!track_outbox(turn, shape, chunk.selection.range.after, outbox)) return std::nullopt;
    Batch batch;
    std::vector<Hash128> identities;
    const auto begun = Clock::now();
    const bool fits = read_rows(turn, shape, chunk, batch, identities, outbox.get());
    turn.reader.close();
    chunk.read_time = Clock::now() - begun;
    if (!fits) continue;
    window.narrow_to(std::move(identities));
    TAILRACE_FAILPOINT("backfill.chunk-read");

    // By the time that the chunk goes in, the log may have shown that other columns must be hidden.
    const auto admit = [&](StateUpdate& update) {
      transformer.hidden().accept(*shape);
      if (transformer.treatments(*shape) != treatments) return false;
      if (!outbox) return true;
      if (turn.context.router.outboxes().has_lost_track(table_)) return false;
      update.tables.emplace_back(table_event::OutboxRowsSent{table_, outbox->confirm_read()});
      return true;
    };
    // This can throw, so it must not come after a nested initializer: see CONTRIBUTING.md.
    const Position log_end = turn.reader.log_end();
    if (turn.context.injector.inject({.batch = std::move(batch),
                                      .update = {.tables = progress(chunk)},
                                      .after = log_end,
                                      .window = &window,
                                      .admit = admit},
                                     turn.stop))
      return chunk;
  }
}

// Returns false if the rows are so large that fewer must be asked for.
bool ChunkMerger::read_rows(const JobTurn& turn, const TablePtr& shape, Chunk& chunk, Batch& batch,
                            std::vector<Hash128>& identities, OutboxTracker* outbox) {
  const bool by_key = turn.context.router.keying_of(*shape) == Keying::exact;
  const auto encoder = turn.context.router.encoder_for(shape);
  turn.reader.select(chunk.selection);
  bool fits = true;
  while (const Change* row = turn.reader.next()) {
    fits = fits && batch.bytes.size() <= size_.bytes_max();
    if (!fits) continue;
    if (outbox == nullptr || !outbox->was_sent(*row)) encoder->encode(*row, batch);
    for (const Record& record : std::span(batch.records).subspan(identities.size()))
      identities.push_back(by_key ? identity_of(record, batch) : identity_of(*shape, row->after));
    if (++chunk.rows == chunk.selection.rows_max) chunk.last = turn.reader.cursor();
  }
  size_.learn(chunk.rows, batch.bytes.size());
  return fits;
}

}  // namespace tailrace
