#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/error.h"
#include "config/table_rules.h"
#include "transform/transform.h"

// A rule's `where` and `skip_unchanged`.
namespace tailrace {

// Told of each change from the log that could not be judged, and so was not sent whole. Only a repair makes
// the topic right again.
using OnDoubt = std::function<void()>;

// Why the rule's `where`, or its choice of topic by a column, cannot be used on this shape from the catalog,
// if it cannot. Without `follows_log`, it does not matter what the log has of old rows.
std::optional<Failure> where_fault(const TableSchema& table, const TableRule& rule, bool follows_log);
// Why the rule's `skip_unchanged` can skip nothing, if that is so.
std::optional<Failure> skip_fault(const TableSchema& table, const TableRule& rule);

// Puts the rule's `where` before `shaping`, and its `skip_unchanged` after it. A row that comes to match
// becomes an insert, and one that stops matching a delete. Returns `shaping` if the rule has neither.
//
// A row that is read, or is an outbox's, gets no repair, so apply() throws Failure if it cannot be judged.
std::unique_ptr<Transform> with_row_filter(std::unique_ptr<Transform> shaping, const TablePtr& table,
                                           const TableRule& rule, OnDoubt on_doubt);

}  // namespace tailrace
