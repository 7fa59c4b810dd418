#include "ops/health.h"

#include <fmt/format.h>

#include <utility>

namespace tailrace::ops {

Verdict judge_readiness(const MetricsSnapshot& reading) {
  constexpr std::chrono::seconds sink_call_max{8};
  if (reading.outage) return {false, reading.outage->text, reading.outage->fix};
  if (reading.phase == MetricsSnapshot::Phase::starting) return {false, "starting"};
  if (reading.sink_busy_since && reading.taken_at - *reading.sink_busy_since > sink_call_max)
    return {false, "the sink does not answer", "see that the brokers are up, or the disk or pipe takes data"};
  if (!reading.obstacles.empty())
    return {false, reading.obstacles.front().text, reading.obstacles.front().fix};
  return {true, phase_names.at(static_cast<std::size_t>(reading.phase))};
}

int Watchdog::Thread::note(std::optional<std::uint64_t> now) {
  return silent_readings = now && std::exchange(signs, now) == now ? silent_readings + 1 : 0;
}

Verdict Watchdog::judge(const MetricsSnapshot& reading) {
  const int reader = reader_.note(reading.reader_ticks);
  const int writer = writer_.note(reading.writer_ticks);
  if (std::max(reader, writer) < silent_readings_max_) return {true, "alive"};
  return {
      false,
      fmt::format("the thread that {} has been stuck for {} s",
                  writer >= reader ? "writes to the sink" : "reads the database", std::max(reader, writer)),
      "restart the process, which loses nothing"};
}

}  // namespace tailrace::ops
