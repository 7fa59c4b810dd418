#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/interface.h"

namespace tailrace {

// A schema registry. Any thread may call. It throws Outage while out of reach, and Failure if it refuses.
class Registry : public Interface {
 public:
  // Registers the schema if need be. Where nothing may be changed, a schema that it would take has the id 0.
  virtual std::uint32_t id_of(const std::string& subject, const std::string& schema) = 0;
  virtual std::optional<std::string> schema_of(std::uint32_t id) = 0;
};

}  // namespace tailrace
