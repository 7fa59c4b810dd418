#include "pipeline/jobs/heartbeat_emitter.h"

#include <deque>

#include "format/notices.h"

namespace tailrace {

void send_heartbeats(JobContext& context) {
  // A database takes a commit's time shortly before it logs the commit. So a time is sampled, and its beat is
  // sent only this much later.
  constexpr Milliseconds logging_time_max{1000};
  const std::stop_token stop = context.stop.get_token();
  const TopicSettings& settings = context.settings.topics;
  const Milliseconds interval(settings.heartbeat_interval_ms);
  format::HeartbeatWriter writer(context.router.format().context(),
                                 context.router.topics().destination_of(settings.heartbeats));

  struct Sample {
    Clock::time_point ripe_at;
    std::int64_t source_time_us;
  };
  std::deque<Sample> samples;
  const std::unique_ptr<TableReader> reader = context.source.open_table_reader();
  for (auto sample_at = Clock::now();; check_stop(stop)) {
    if (Clock::now() >= sample_at) {
      const std::int64_t source_time_us = reader->now_us();
      samples.push_back({Clock::now() + logging_time_max, source_time_us});
      sample_at = Clock::now() + interval;
    }
    if (samples.empty() || Clock::now() < samples.front().ripe_at) {
      const auto next = samples.empty() ? sample_at : std::min(sample_at, samples.front().ripe_at);
      // During a long wait the server is asked for the time, since it may end a connection that stays idle.
      if (sleep_for(std::min(std::chrono::ceil<Milliseconds>(next - Clock::now()), Milliseconds(5000)),
                    stop) &&
          Clock::now() < next)
        reader->now_us();
      continue;
    }
    Batch batch;
    writer.beat(batch, samples.front().source_time_us);
    samples.pop_front();
    context.injector.commit({.batch = std::move(batch), .after = reader->log_end()}, stop);
  }
}

}  // namespace tailrace
