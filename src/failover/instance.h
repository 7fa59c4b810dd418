#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/hash.h"
#include "connector/sink.h"

namespace tailrace {

// What one owner of a pipeline carries from one attempt to the next.
struct Instance {
  std::string id = random_id();
  // Whom it found in charge when it first opened the sink; empty for nobody.
  std::optional<std::string> predecessor;
  bool claimed = false;    // It has committed a checkpoint under its id.
  bool connected = false;  // It has reached both the sink and the source.
  bool resync_stored = false;
  std::optional<Position> caught_up_at;
  std::unique_ptr<Presence> presence;

  // Throws if `stored` shows that the pipeline has passed to a later instance, or is gone.
  void check_not_replaced(const std::optional<State>& stored) const;
};

}  // namespace tailrace
