#include "ops/observer.h"

#include <algorithm>
#include <utility>

#include "base/beat.h"
#include "base/log.h"

namespace tailrace::ops {
namespace {

bool awaits_snapshot(const TableStates::value_type& table) {
  return table.second.snapshot && table.second.snapshot->ranges.empty();
}

}  // namespace

Observer::Observer(std::string name, Monitor& monitor) : name_(std::move(name)), monitor_(monitor) {
  take_sample();
  sampler_ = Thread("sampler", [this](const std::stop_token& stop) {
    while (sleep_for(until_next_beat(std::chrono::seconds(1)), stop)) take_sample();
  });
  lag_poller_ = Thread("lag poller", [this](const std::stop_token& stop) { poll_source_lag(stop); });
}

std::shared_ptr<const Sample> Observer::latest() const {
  const Lock lock(mutex_);
  return latest_;
}

std::uint64_t Observer::Subject::zero_dates() const {
  return earlier_zero_dates + (source ? source->counters()["zero_dates"] : 0);
}

void Observer::follow(std::shared_ptr<const Settings> settings, std::shared_ptr<SourceConnector> source) {
  Subject next{std::move(settings), std::move(source)};
  // A source that comes back after a reload has its old count, which is in the sum already.
  next.earlier_zero_dates = subject().zero_dates() - next.zero_dates();
  const Lock lock(mutex_);
  std::swap(subject_, next);
}

Observer::Subject Observer::subject() const {
  const Lock lock(mutex_);
  return subject_;
}

void Observer::take_sample() {
  const Subject now = subject();
  const auto sample = std::make_shared<Sample>(Sample{.name = name_, .metrics = monitor_.read()});
  sample->health = {true, "alive"};
  if (now.settings) judge(*sample, now.settings);
  sample->readiness = sample->health.ok ? check_readiness(sample->metrics) : sample->health;
  sample->zero_dates = now.zero_dates();
  sample->counted_since_ms = begun_ms_;
  add_rates(*sample);
  const Lock lock(mutex_);
  sample->log = log_;
  sample->log_read_at_ms = log_read_at_ms_;
  latest_ = sample;
}

// Adds what depends on the settings.
void Observer::judge(Sample& sample, const std::shared_ptr<const Settings>& settings) {
  const MetricsSnapshot& metrics = sample.metrics;
  const bool is_reloaded = std::exchange(sampled_settings_, settings).lock() != settings;
  // The threads of a pipeline that has failed are not stuck, but gone.
  if (is_reloaded || metrics.failure) watchdog_.emplace(12 * settings->source.silence_timeout_s);
  sample.health = watchdog_->check(metrics);
  sample.verify_every_s = settings->verify.every_s;
  const std::shared_ptr<const Sample> last = latest();
  const bool is_same =
      !is_reloaded && last->metrics.tables == metrics.tables && last->metrics.left_out == metrics.left_out;
  sample.troubles = is_same ? last->troubles : find_troubles(*settings, *metrics.tables, *metrics.left_out);
}

void Observer::add_rates(Sample& sample) {
  constexpr std::size_t rate_samples = 5;
  constexpr std::size_t points_max = 300;
  Counts now{sample.metrics.taken_at};
  const auto rate_since = [&](Counts& then, const std::string& table) {
    return static_cast<double>(now.records[table] - then.records[table]) /
           std::chrono::duration<double>(now.at - then.at).count();
  };
  Point point{.time_ms = wall_time_ms(), .lag_s = sample.metrics.lag_s()};
  for (const auto& [table, traffic] : sample.metrics.traffic) {
    now.records[table] = records_in(traffic);
    if (counts_.empty()) continue;
    sample.records_per_s[table] = rate_since(counts_.front(), table);
    point.records_per_s += rate_since(counts_.back(), table);
  }
  counts_.push_back(std::move(now));
  if (counts_.size() > rate_samples) counts_.pop_front();
  history_.push_back(point);
  if (history_.size() > points_max) history_.pop_front();
  sample.history = history_;
}

// Asks the database how much log it keeps. This takes a connection of its own, since the log grows most while
// the pipeline's is closed.
void Observer::poll_source_lag(const std::stop_token& stop) {
  constexpr Milliseconds interval{15'000};
  for (Milliseconds pause{0}; sleep_for(pause, stop);) {
    const std::shared_ptr<const Sample> sample = latest();
    const MetricsSnapshot& metrics = sample->metrics;
    const bool has_position = metrics.phase > MetricsSnapshot::Phase::standby && metrics.checkpoint.position;
    // A slot is made at the start of a snapshot, and may have to wait for the database's transactions.
    const bool may_wait = metrics.phase == MetricsSnapshot::Phase::snapshot &&
                          std::ranges::any_of(*metrics.tables, awaits_snapshot);
    pause = has_position && !may_wait ? interval : Milliseconds(may_wait ? 3000 : 1000);
    SourceLag log;
    std::optional<std::int64_t> read_at_ms;
    try {
      if (const auto source = subject().source; source && (has_position || may_wait)) {
        log = source->lag(metrics.checkpoint, stop);
        read_at_ms = wall_time_ms();
      }
    } catch (const std::exception& error) {
      log::debug("the size of the log is not known: {}", error.what());
    }
    // The sample's position may be older than the last one acknowledged, which would overstate the lag.
    if (log.behind_bytes && log.retained_bytes)
      log.behind_bytes = std::min(log.behind_bytes, log.retained_bytes);
    const Lock lock(mutex_);
    log_ = log;
    log_read_at_ms_ = read_at_ms;
  }
}

}  // namespace tailrace::ops
