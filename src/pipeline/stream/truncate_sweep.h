#pragma once

#include <functional>

#include "base/periodic_callback.h"
#include "connector/topic_store.h"
#include "routing/router.h"

namespace tailrace {

// Appends to `batch` a delete and a tombstone for each key that the topic holds, calling `after_each` so that
// the batch can be handed on. Everything before the truncate must be committed. A key that was deleted is no
// longer found, so the topic itself is the cursor of a sweep that was interrupted. Returns the number of
// keys.
std::uint64_t sweep_topic(TopicStore& topics, Router& router, const Change& truncate, Batch& batch,
                          const std::function<void()>& after_each, PeriodicCallback periodic);

}  // namespace tailrace
