#include "pipeline/pipeline.h"

#include <algorithm>
#include <random>

#include "base/log.h"
#include "pipeline/attempt.h"

namespace tailrace {
namespace {

std::string new_instance_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace

void run_pipeline(const Pipeline& pipeline, const std::stop_token& stop) {
  const Tuning& tuning = pipeline.tuning;
  Instance instance{.id = new_instance_id()};
  for (Milliseconds delay = tuning.retry_delay_min;; delay = std::min(delay * 2, tuning.retry_delay_max)) {
    const auto begun = Clock::now();
    try {
      Attempt(pipeline, instance, stop).run();
      return;
    } catch (const Interrupted&) {
      require(stop.stop_requested(), "an attempt is interrupted only by a stop");
      return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::outage) throw;
      if (stop.stop_requested()) return;
      if (!instance.connected) throw;
      if (!pipeline.sink.keeps_state()) {
        throw Failure(error.what(),
                      "this sink keeps no position to resume from: run again for a new snapshot, "
                      "or use the file or Kafka sink");
      }
      if (Clock::now() - begun > tuning.retry_delay_max * 2) delay = tuning.retry_delay_min;
      log::warning("{}; starting again from the stored position in {} ms{}{}", error.what(), delay.count(),
                   error.fix().empty() ? "" : "; if this lasts: ", error.fix());
    }
    if (!sleep_for(delay, stop)) return;
  }
}

}  // namespace tailrace
