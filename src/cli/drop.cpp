#include <fmt/core.h>

#include "base/text.h"
#include "cli/commands.h"

namespace tailrace::cli {

int drop(const Wiring& wiring, bool confirmed, const std::stop_token& stop) {
  const std::string& name = wiring.settings.name;
  if (!confirmed) {
    throw UsageError(fmt::format("drop removes the position of pipeline {} for good", name),
                     "add --yes if you mean it");
  }
  if (wiring.sink->is_live(stop)) throw Failure(fmt::format("pipeline {} is running", name), "stop it first");

  // The state goes last: it is the only record of what was made in the database.
  const std::optional<State> state = wiring.sink->read_state(stop);
  for (const std::string& line : wiring.source->drop(state ? state->checkpoint : Checkpoint{}, stop)) {
    fmt::print("{}\n", printable(line));
  }
  wiring.sink->drop_state(stop);
  fmt::print("{}\n", state ? "removed the stored state; the data stays" : "there was no stored state");
  return 0;
}

}  // namespace tailrace::cli
