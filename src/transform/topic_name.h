#pragma once

#include <string>
#include <string_view>

#include "model/table.h"

namespace tailrace {

// <prefix>.<schema>.<table>, with `_` for what Kafka forbids, as Debezium has it. Throws Failure if too long.
std::string topic_name(std::string_view prefix, const TableName& table);

// Equal for two names that one Kafka cluster cannot hold side by side: it takes `.` and `_` for the same.
std::string topic_collision_key(std::string_view topic);

}  // namespace tailrace
