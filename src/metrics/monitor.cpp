#include "metrics/monitor.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace tailrace {
namespace {

// A database with nothing to send says so about once a second. After this long it has had the time to.
constexpr std::chrono::seconds quiet_time{2};

// When the database was last heard, if it should have been heard again by `now`. A quiet log cannot be told
// from a frozen sender before that.
std::optional<Clock::time_point> silent_since(const MetricsSnapshot& metrics, Clock::time_point now) {
  if (!metrics.heard_at) return std::nullopt;
  const Clock::time_point heard_at = std::max(*metrics.heard_at, metrics.last_latency_at);
  Clock::duration patience = quiet_time;
  // Under load the next transaction is due much sooner.
  constexpr Milliseconds moment{250};
  if (metrics.last_latency_gap && heard_at - metrics.last_latency_at < moment)
    patience = std::clamp<Clock::duration>(4 * *metrics.last_latency_gap, moment, quiet_time);
  return now - heard_at > patience ? std::optional(heard_at) : std::nullopt;
}

}  // namespace

void CommitStats::add(const Batch& batch) {
  bytes += batch.records.empty() ? 0 : batch.bytes.size();
  const std::string* table = nullptr;
  TableTraffic* traffic = nullptr;
  for (const Record& record : batch.records) {
    if (record.table == nullptr) continue;
    if (traffic == nullptr || record.table != table) traffic = &tables[table = record.table];
    Traffic& sum = (*traffic)[static_cast<std::size_t>(record.kind)];
    ++sum.records;
    sum.bytes += record.key.size + record.value.size;
  }
}

std::optional<double> MetricsSnapshot::lag_s() const {
  if (phase != Phase::streaming) return std::nullopt;
  // Even an idle pipeline commits more often than this, so a longer gap means that its reader is held up.
  constexpr std::chrono::seconds commit_gap_max{10};
  const bool is_held_up = moved_at && taken_at - *moved_at > commit_gap_max;
  Clock::time_point until = waiting_since.value_or(is_held_up ? *moved_at : taken_at);
  until = std::min(until, silent_since(*this, taken_at).value_or(until));
  const double held = until - last_latency_at < quiet_time ? last_latency_s : 0;
  return held + std::chrono::duration<double>(taken_at - until).count();
}

MetricsSnapshot Monitor::read() {
  const Lock lock(mutex_);
  now_.taken_at = Clock::now();
  now_.queue_bytes = queue_bytes;
  now_.reader_ticks = reader_ticks;
  if (now_.writer_ticks) now_.writer_ticks = writer_ticks;
  return now_;
}

void Monitor::enter(MetricsSnapshot::Phase phase) {
  const Lock lock(mutex_);
  // A new connection after an outage is no sign of life yet, so the last one stands.
  const bool streamed = std::exchange(now_.phase, phase) == MetricsSnapshot::Phase::streaming;
  now_.moved_at = Clock::now();
  now_.failure.reset();
  if (!streamed) now_.heard_at = now_.moved_at;
  if (phase != MetricsSnapshot::Phase::standby) return;
  now_.obstacles.clear();
  now_.left_out = std::make_shared<Findings>();
  now_.outage.reset();
  now_.waiting_since.reset();
}

void Monitor::note(Incident incident) {
  const Lock lock(mutex_);
  if (incident.kind == Incident::Kind::outage) {
    ++now_.retries;
    now_.outage = incident;
    // A silent connection becomes an outage only after a timeout, and changes have waited since before that.
    const Clock::time_point now = Clock::now();
    if (!now_.waiting_since) now_.waiting_since = silent_since(now_, now).value_or(now);
  }
  record(std::move(incident));
}

void Monitor::note_obstacles(const Findings& obstacles) {
  const Lock lock(mutex_);
  for (const Finding& obstacle : obstacles) {
    if (std::ranges::count(now_.obstacles, obstacle.text, &Finding::text) == 0)
      record({Incident::Kind::table, obstacle.text, obstacle.fix});
  }
  now_.obstacles = obstacles;
}

void Monitor::note_left_out(Findings findings) {
  std::erase_if(findings, [](const Finding& finding) { return !finding.left_out; });
  auto shared = std::make_shared<const Findings>(std::move(findings));
  const Lock lock(mutex_);
  now_.left_out = std::move(shared);
}

void Monitor::heard_from_source() {
  const Lock lock(mutex_);
  now_.heard_at = Clock::now();
}

void Monitor::note_failure(std::string text, std::string fix) {
  Incident incident{Incident::Kind::outage, std::move(text), std::move(fix), wall_time_ms()};
  note(incident);
  const Lock lock(mutex_);
  if (now_.failure) incident.time_ms = now_.failure->time_ms;
  now_.failure = std::move(incident);
}

void Monitor::note_reload_accepted() {
  const Lock lock(mutex_);
  now_.refused_reload.reset();
}

void Monitor::note_reloaded() {
  const Lock lock(mutex_);
  ++now_.reloads;
}

void Monitor::note_refused_reload(std::string reason, std::string fix) {
  // Each commit stores these, as JSON.
  constexpr std::size_t bytes_max = 1000;
  reason.resize(utf8_prefix(reason, bytes_max).size());
  fix.resize(utf8_prefix(fix, bytes_max).size());
  const Lock lock(mutex_);
  ++now_.reloads_refused;
  now_.refused_reload = RefusedReload{wall_time_ms(), std::move(reason), std::move(fix)};
}

std::optional<RefusedReload> Monitor::refused_reload() {
  const Lock lock(mutex_);
  return now_.refused_reload;
}

void Monitor::note_file_differs(bool differs) {
  const Lock lock(mutex_);
  now_.file_differs = differs;
}

void Monitor::record(Incident incident) {
  constexpr std::size_t incidents_max = 20;
  now_.errors.at(static_cast<std::size_t>(incident.kind)) += incident.count;
  incident.time_ms = wall_time_ms();
  std::deque<Incident>& list = now_.incidents;
  if (const auto same = std::ranges::find(list, incident.text, &Incident::text); same != list.end()) {
    incident.count += same->count;
    list.erase(same);
  }
  list.push_front(std::move(incident));
  if (list.size() > incidents_max) list.pop_back();
}

// The reason is left out, since it may quote a condition or a key.
void Monitor::record_failed_jobs(const TableStates& tables) {
  for (const auto& [name, table] : tables) {
    if (table.failures.empty()) continue;
    const auto before = now_.tables->find(name);
    if (before != now_.tables->end() && before->second.failures == table.failures) continue;
    record({Incident::Kind::job, "a backfill or repair of " + name.dotted() + " ended early",
            "the log, and the command that asked for it, have the reason"});
  }
}

void Monitor::writer_began(const State& state, std::shared_ptr<const TableStates> tables) {
  const Lock lock(mutex_);
  now_.checkpoint = state.checkpoint;
  now_.tables = std::move(tables);
  now_.writer_ticks = 0;
}

void Monitor::sink_called(std::size_t in_flight_bytes) {
  const Lock lock(mutex_);
  now_.sink_busy_since = Clock::now();
  now_.in_flight_bytes = in_flight_bytes;
  if (!now_.waiting_since && in_flight_bytes > 0) now_.waiting_since = now_.sink_busy_since;
}

void Monitor::sink_returned() {
  const Lock lock(mutex_);
  now_.sink_busy_since.reset();
}

void Monitor::committed(const CommitStats& stats, const Checkpoint& checkpoint,
                        std::shared_ptr<const TableStates> tables) {
  const std::int64_t now_us = wall_time_ns() / 1000;
  const Lock lock(mutex_);
  ++now_.commits;
  now_.checkpoint = checkpoint;
  if (tables != now_.tables) record_failed_jobs(*tables);
  now_.tables = std::move(tables);
  now_.in_flight_bytes = 0;
  now_.sink_busy_since.reset();
  now_.moved_at = Clock::now();
  // A commit with no records does not end an outage during a snapshot: it may be only the snapshot's plan.
  if (stats.bytes > 0 || now_.phase == MetricsSnapshot::Phase::streaming) now_.outage.reset();
  if (!now_.outage) now_.waiting_since.reset();

  for (const auto& [name, added] : stats.tables) {
    TableTraffic& sums = now_.traffic[*name];
    for (std::size_t kind = 0; kind < sums.size(); ++kind) {
      sums[kind].records += added[kind].records;
      sums[kind].bytes += added[kind].bytes;
    }
    if (const std::uint64_t letters = added[static_cast<std::size_t>(RecordKind::dead_letter)].records) {
      record({.kind = Incident::Kind::dead_letter,
              .text = "a change of " + *name + " became a dead letter",
              .fix = "the dead-letter topic has its key, the cause and the fix",
              .count = letters});
    }
  }
  for (const std::int64_t time_us : stats.transaction_times_us) {
    const double seconds = static_cast<double>(std::max<std::int64_t>(now_us - time_us, 0)) / 1e6;
    ++now_.latencies.at(std::ranges::lower_bound(MetricsSnapshot::latency_bounds_s, seconds) -
                        MetricsSnapshot::latency_bounds_s.begin());
    now_.latency_sum_s += now_.last_latency_s = seconds;
  }
  if (stats.transaction_times_us.empty()) return;
  now_.last_latency_gap = *now_.moved_at - now_.last_latency_at;
  now_.last_latency_at = *now_.moved_at;
}

void Monitor::writer_ended(bool left_uncommitted) {
  const Lock lock(mutex_);
  if (left_uncommitted) ++now_.aborts;
  now_.in_flight_bytes = 0;
  now_.sink_busy_since.reset();
  now_.writer_ticks.reset();
}

}  // namespace tailrace
