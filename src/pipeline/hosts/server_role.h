#pragma once

#include <cstdint>
#include <string>

#include "base/interface.h"

namespace tailrace {

// What a server says of itself.
struct ServerRole {
  // In rising order of preference.
  enum class Kind : std::uint8_t {
    standby,
    writable_replica,  // It takes writes, and also applies another server's.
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
