#pragma once

#include <string>

#include "format/values/connect_schema.h"

namespace tailrace::format {

// A schema as Kafka Connect's JsonConverter writes it, member for member.
std::string schema_json(const Schema& schema);

}  // namespace tailrace::format
