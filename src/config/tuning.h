#pragma once

#include <cstddef>

#include "base/clock.h"

namespace tailrace {

// The pipeline's sizes and times. Tests shrink them.
struct Tuning {
  std::size_t queue_bytes_max = std::size_t{6} << 20U;
  // A batch is handed over at the first end of a transaction past this size,
  std::size_t batch_bytes = std::size_t{256} << 10U;
  // or inside a transaction or a key range past this one,
  std::size_t batch_bytes_max = std::size_t{1} << 20U;
  // or when the log is never quiet, at this age.
  Milliseconds batch_age_max{50};
  // How long whole transactions stay uncommitted while more keep coming.
  Milliseconds commit_interval{200};
  Milliseconds idle_commit_interval{2000};
  Milliseconds request_interval{500};
  Milliseconds catalog_interval{3000};
  // How long one backfill runs before another table's job gets its turn.
  Milliseconds backfill_slice{1000};
  // The longest pause before a job that failed is tried again.
  Milliseconds job_retry_delay_max{60'000};
  // The most rows in one chunk of a backfill. A comparison, which does not keep them, takes five times as
  // many.
  std::size_t chunk_rows_max = 10'000;
  // How many extra keys a repair removes under one window.
  std::size_t removal_keys_max = 1'000'000;
  // How much a comparison or a TRUNCATE sorts in memory before it uses a temporary file.
  std::size_t sort_bytes = std::size_t{32} << 20U;
  // How long a stopping pipeline waits for its last commit.
  Milliseconds drain_time_max{5000};
  Milliseconds retry_delay_min{100};
  Milliseconds retry_delay_max{5000};
  // How long an instance that was fenced waits, so that its successor can store its id.
  Milliseconds successor_grace{2000};
  // The pause before one of several pipelines is started again after an error, which doubles up to the
  // second.
  Milliseconds restart_delay_min{5000};
  Milliseconds restart_delay_max{60'000};
  // How long a reload may take to try its settings, and then to start with them.
  Milliseconds reload_time_max{60'000};
};

}  // namespace tailrace
