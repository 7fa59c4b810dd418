#pragma once

#include <atomic>
#include <stop_token>

#include "pipeline/pipeline.h"
#include "pipeline/stream/stream_injector.h"
#include "routing/router.h"

namespace tailrace {

// What the threads beside the stream share.
struct JobContext {
  const Pipeline& pipeline;
  Source& source;
  Router& router;
  Committer& committer;
  StreamInjector& injector;
  std::stop_token stop;
  // Counts the times that the log began to carry more, after which the transactions then open are waited out.
  std::atomic<std::uint64_t> captures{1};
};

}  // namespace tailrace
