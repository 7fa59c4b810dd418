#include "failover/instance.h"

#include <fmt/core.h>

namespace tailrace {

void Instance::check_not_replaced(const std::optional<State>& stored) const {
  if (!stored && claimed) {
    throw Failure("the stored state vanished while the pipeline ran",
                  "if that was meant, remove the pipeline's slot and start again with a snapshot");
  }
  if (!stored || !predecessor) return;
  // A reader can be behind, and see the predecessor even after the claim.
  const std::string& owner = stored->checkpoint.instance;
  if (owner == id || owner == *predecessor) return;
  throw Error(ErrorKind::replaced, fmt::format("instance {} has taken over the pipeline", owner),
              "run one instance for each pipeline name, or give all of them --standby");
}

}  // namespace tailrace
