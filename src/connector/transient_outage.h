#pragma once

#include "base/error.h"

namespace tailrace {

// The database answers, but is in a state that ends by itself, such as recovery. Unlike a connection that
// fails, this says nothing against the configuration, so it is worth waiting for even at the start.
class TransientOutage : public Outage {
 public:
  using Outage::Outage;
};

}  // namespace tailrace
