#include "base/failpoint.h"

#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

#include "base/error.h"
#include "base/log.h"

namespace tailrace::failpoint {
namespace {

struct Arming {
  std::string action;
  int visits_left = 1;
};

// TAILRACE_FAILPOINT holds lines of NAME ACTION VISIT.
std::map<std::string, Arming, std::less<>> read_armings() {
  const char* text = std::getenv("TAILRACE_FAILPOINT");  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  std::istringstream words(text != nullptr ? text : "");
  std::map<std::string, Arming, std::less<>> armings;
  for (std::string name; words >> name;) {
    Arming& arming = armings[name];
    require(static_cast<bool>(words >> arming.action >> arming.visits_left),
            "a failpoint is NAME ACTION VISIT");
  }
  return armings;
}

// Sabotage goes on from its visit. Every other action happens once.
std::string due_action(std::string_view name) {
  static std::mutex mutex;
  static auto armings = read_armings();
  const std::scoped_lock lock(mutex);
  const auto found = armings.find(name);
  if (found == armings.end() || --found->second.visits_left > 0) return {};
  std::string action = found->second.action;
  if (action != "sabotage") armings.erase(found);
  return action;
}

}  // namespace

bool reach(std::string_view name) {
  const std::string action = due_action(name);
  if (action.empty() || action == "sabotage") return !action.empty();
  log::warning("failpoint {}: {}", name, action);
  if (action == "outage") throw Outage(fmt::format("an outage at failpoint {}", name));
  require(action == "kill" || action == "freeze", "a failpoint's action is kill, freeze, outage or sabotage");
  require(std::raise(action == "kill" ? SIGKILL : SIGSTOP) == 0, "a process can signal itself");
  return false;
}

}  // namespace tailrace::failpoint
