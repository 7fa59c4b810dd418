#pragma once

#include <cstdint>
#include <string>

#include "base/interface.h"

namespace tailrace {

// What a server says of itself.
struct ServerRole {
  enum class Kind : std::uint8_t {
    standby,
    writable_replica,  // It takes writes, but applies another server's too, and so is no primary.
    primary,
  };

  Kind kind = Kind::standby;
  std::string server;  // The same under each of one server's addresses.
};

// A connection that is kept for asking. For one thread.
class RoleProbe : public Interface {
 public:
  virtual ServerRole ask() = 0;
};

}  // namespace tailrace
