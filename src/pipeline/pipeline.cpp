#include "pipeline/pipeline.h"

#include <algorithm>

#include "base/hash.h"
#include "base/log.h"
#include "pipeline/attempt.h"

namespace tailrace {

void run_pipeline(const Pipeline& pipeline, const std::stop_token& stop) {
  const Tuning& tuning = pipeline.tuning;
  Instance instance{.id = random_id()};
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
      // A newcomer may be shut out by the instance that it is replacing.
      const bool shut_out = dynamic_cast<const ShutOut*>(&error) != nullptr;
      if (!instance.connected && !shut_out) throw;
      if (!pipeline.sink.keeps_state()) {
        throw Failure(error.what(),
                      "this sink keeps no position to resume from: run again for a new snapshot, "
                      "or use the file or Kafka sink");
      }
      if (Clock::now() - begun > tuning.retry_delay_max * 2) delay = tuning.retry_delay_min;
      if (shut_out && instance.claimed) delay = std::max(delay, tuning.successor_grace);
      log::warning("{}; starting again from the stored position in {} ms{}{}", error.what(), delay.count(),
                   error.fix().empty() ? "" : "; if this lasts: ", error.fix());
    }
    if (!sleep_for(delay, stop)) return;
  }
}

}  // namespace tailrace
