#pragma once

#include "connector/topic_store.h"
#include "format/table_inspector.h"

namespace tailrace {

// Debezium gives a delete, its tombstone and the create of a changed key one offset, and may stop between
// them. `last` has the records of the last change that it delivered. Appends to `batch` those that the topic
// lacks.
void complete_last_change(Batch last, format::TableInspector& inspector, TopicStore& topics, Batch& batch);

}  // namespace tailrace
