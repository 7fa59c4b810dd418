#include "ops/health.h"

#include <fmt/format.h>

#include <utility>

#include "base/text.h"

namespace tailrace::ops {
namespace {

ProbeResult combine_probes(const Samples& samples, ProbeResult Sample::* probe, std::string_view good,
                           std::string_view bad) {
  std::vector<std::string> failing;
  for (const auto& sample : samples) {
    if (!((*sample).*probe).ok) failing.push_back(sample->name);
  }
  const std::size_t passing = samples.size() - failing.size();
  ProbeResult result{passing > 0, fmt::format("{} of {} pipelines {}", passing, samples.size(), good)};
  if (!failing.empty()) result.reason += fmt::format("; {}: {}", bad, join(failing, ", "));
  return result;
}

}  // namespace

ProbeResult check_process_health(const Samples& samples) {
  ProbeResult result = combine_probes(samples, &Sample::health, "alive", "stuck");
  result.ok = result.ok || samples.empty();
  if (!result.ok) result.fix = samples.front()->health.fix;
  return result;
}

ProbeResult check_process_readiness(const Samples& samples) {
  ProbeResult result = combine_probes(samples, &Sample::readiness, "ready", "not ready");
  if (!result.ok && !samples.empty()) result.fix = "/pipelines/NAME/readyz has each one's reason and fix";
  return result;
}

ProbeResult check_readiness(const MetricsSnapshot& metrics) {
  constexpr std::chrono::seconds sink_call_max{8};
  if (metrics.outage) return {false, metrics.outage->text, metrics.outage->fix};
  if (metrics.phase == MetricsSnapshot::Phase::starting) return {false, "starting"};
  if (metrics.sink_busy_since && metrics.taken_at - *metrics.sink_busy_since > sink_call_max)
    return {false, "the sink does not answer", "see that the brokers are up, or the disk or pipe takes data"};
  if (!metrics.obstacles.empty())
    return {false, metrics.obstacles.front().text, metrics.obstacles.front().fix};
  return {true, phase_names.at(static_cast<std::size_t>(metrics.phase))};
}

int Watchdog::Progress::update(std::optional<std::uint64_t> now) {
  return idle_checks = now && std::exchange(ticks, now) == now ? idle_checks + 1 : 0;
}

ProbeResult Watchdog::check(const MetricsSnapshot& metrics) {
  const int reader = reader_.update(metrics.reader_ticks);
  const int writer = writer_.update(metrics.writer_ticks);
  if (std::max(reader, writer) < idle_checks_max_) return {true, "alive"};
  return {
      false,
      fmt::format("the thread that {} has been stuck for {} s",
                  writer >= reader ? "writes to the sink" : "reads the database", std::max(reader, writer)),
      "restart the process, which loses nothing"};
}

}  // namespace tailrace::ops
