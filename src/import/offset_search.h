#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "import/connect/properties.h"

namespace tailrace::importing {

// Visits a topic's committed records that have a key, each partition in order. False if there is no such
// topic.
using OffsetVisitor =
    std::function<void(int partition, std::string_view key, std::optional<std::string_view> value)>;
using TopicScan = std::function<bool(const std::string& topic, const OffsetVisitor& visit)>;

// The offset from which Connect would resume the connector. `topic`, unless empty, replaces the topics that
// the properties name. Throws Failure if there is none.
std::string find_offset(Properties connector, Properties worker, const std::string& topic,
                        const TopicScan& scan);

}  // namespace tailrace::importing
