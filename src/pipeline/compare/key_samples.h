#pragma once

#include "pipeline/finding.h"
#include "pipeline/router.h"
#include "pipeline/topic_store.h"

namespace tailrace {

// Encodes the latest keys in the tables' topics again, and reports those that would get other bytes or
// another partition: new records would not replace theirs, nor follow them in order.
Findings judge_sampled_keys(const std::vector<TablePtr>& tables, Router& router, TopicStore& topics);

}  // namespace tailrace
