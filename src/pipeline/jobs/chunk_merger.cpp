#include "pipeline/jobs/chunk_merger.h"

#include "base/failpoint.h"
#include "verify/comparison.h"

namespace tailrace {
namespace {

// Small enough that the changes behind a chunk wait some tens of milliseconds at most.
constexpr std::size_t chunk_bytes = std::size_t{4} << 20U;
constexpr int chunk_rows_max = 10'000;

}  // namespace

ChunkMerger::ChunkMerger(TableReader& reader, Router& router, StreamInjector& injector,
                         std::optional<int> rows_per_second, std::stop_token stop)
    : reader_(reader),
      router_(router),
      injector_(injector),
      rows_per_second_(rows_per_second),
      stop_(std::move(stop)),
      size_(chunk_bytes,
            rows_per_second ? std::clamp(*rows_per_second / 4, 1, chunk_rows_max) : chunk_rows_max) {}

ChunkMerger::Chunk ChunkMerger::merge(
    const TableName& table, const std::function<RowSelection(const TableDescription&, std::size_t)>& select,
    const std::function<std::function<void(State&)>(const Chunk&)>& step) {
  for (;;) {
    check_stop(stop_);
    StreamInjector::Window window(injector_, table);
    reader_.expect_streamed();
    await_expected(reader_, stop_);

    const std::optional<TableDescription> description = reader_.open(table);
    if (!description) throw TableMoved(table);
    const TablePtr& shape = description->schema;
    router_.hidden().note_catalog({shape});
    const std::vector<std::string> treatments = router_.treatments(shape);
    Chunk chunk{select(*description, size_.rows())};
    Batch batch;
    std::vector<Hash128> identities;
    const auto begun = Clock::now();
    const bool fits = read_rows(*description, chunk, batch, identities);
    reader_.close();
    chunk.read_time = Clock::now() - begun;
    if (!fits) continue;

    window.narrow_to(std::move(identities));
    TAILRACE_FAILPOINT("backfill.chunk-read");
    // The log up to here may have shown that the rows were encoded with too much hidden, or too little.
    const auto hides_the_same = [&] {
      router_.hidden().accept(*shape);
      return router_.treatments(shape) == treatments;
    };
    if (!injector_.insert({.batch = std::move(batch),
                           .advance = step(chunk),
                           .after = reader_.log_end(),
                           .window = &window,
                           .admit = hides_the_same}))
      continue;
    pace(chunk.rows);
    return chunk;
  }
}

bool ChunkMerger::read_rows(const TableDescription& table, Chunk& chunk, Batch& batch,
                            std::vector<Hash128>& identities) {
  const bool by_key = router_.keying_of(*table.schema) == Keying::exact;
  const auto encoder = router_.encoder_for(table.schema);
  reader_.select(chunk.selection);
  bool fits = true;
  while (const Change* row = reader_.next()) {
    fits = fits && batch.bytes.size() <= size_.bytes_max();
    if (!fits) continue;
    encoder->encode(*row, batch);
    for (const Record& record : std::span(batch.records).subspan(identities.size()))
      identities.push_back(by_key ? identity_of(record, batch) : identity_of(*table.schema, row->after));
    if (++chunk.rows == chunk.selection.rows_max) chunk.last = reader_.cursor();
  }
  size_.learn(chunk.rows, batch.bytes.size());
  return fits;
}

void ChunkMerger::pace(std::size_t rows) {
  if (!rows_per_second_) return;
  const std::chrono::microseconds cost(rows * 1'000'000 / *rows_per_second_);
  paced_until_ = std::max(paced_until_ + cost, Clock::now());
  sleep_for(std::chrono::ceil<Milliseconds>(paced_until_ - Clock::now()), stop_);
}

}  // namespace tailrace
