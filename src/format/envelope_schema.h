#pragma once

#include <string>
#include <vector>

#include "format/connect_schema.h"
#include "model/change.h"

// The Connect schemas of Debezium's records. They are named after the table's topic.
namespace tailrace::format {

Schema key_schema(const std::string& topic, std::vector<Schema> columns);

Schema envelope_schema(const std::string& topic, std::vector<Schema> before, std::vector<Schema> after,
                       const SourceInfo& source);

}  // namespace tailrace::format
