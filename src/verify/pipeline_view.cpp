#include "verify/pipeline_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "metrics/progress_meter.h"

namespace tailrace {

void require_topics(const SinkConnector& sink, std::string_view command) {
  if (sink.has_topics()) return;
  throw UsageError(fmt::format("{} needs the Kafka sink", command),
                   "with another sink, run `drop` and start again with a snapshot");
}

PipelineView::PipelineView(const Settings& settings, SinkConnector& sink, std::string_view command,
                           std::stop_token stop)
    : settings_(settings), sink_(sink), stop_(std::move(stop)) {
  require_topics(sink, command);
  state_ = sink.read_state(stop_).value_or(State{});
  if (!state_.checkpoint.position) {
    throw Failure(fmt::format("pipeline {} has not begun to capture", settings.name),
                  "start it with `tailrace run FILE`");
  }
  topics_ = sink.open_topics(stop_);
}

std::vector<TableName> PipelineView::keyed_tables(const std::vector<std::string>& names) const {
  std::vector<TableName> tables;
  for (const std::string& name : names) {
    const auto entry =
        std::ranges::find(state_.tables(), name, [](const auto& stored) { return stored.first.dotted(); });
    if (entry == state_.tables().end() || !entry->second.is_captured()) {
      throw UsageError(fmt::format("pipeline {} does not capture a table {}", settings_.name, name),
                       "name it as schema.table; `tailrace status FILE --json` lists the tables");
    }
    if (entry->second.key.empty()) {
      throw UsageError(name + " has no key, so its records cannot be matched with its rows",
                       "give it a primary key");
    }
    if (std::ranges::find(tables, entry->first) == tables.end()) tables.push_back(entry->first);
  }
  return tables;
}

void PipelineView::require_live(std::string_view option) const {
  if (sink_.is_live(stop_)) return;
  throw Failure(fmt::format("{} needs pipeline {} to be running", option, settings_.name),
                "start it with `tailrace run FILE`");
}

void PipelineView::await(const std::function<bool(const State&)>& holds) {
  // A restart, or an outage, is no reason to give up at once.
  constexpr std::chrono::seconds absence_max{15};
  auto seen_live_at = Clock::now();
  for (auto asked_at = seen_live_at;; sleep_for(wait_slice * 2, stop_)) {
    state_ = sink_.read_state(stop_).value_or(State{});
    if (holds(state_)) return;
    if (Clock::now() - asked_at < std::chrono::seconds(2)) continue;
    asked_at = Clock::now();
    if (sink_.seems_live(stop_)) seen_live_at = asked_at;
    if (asked_at - seen_live_at < absence_max) continue;
    if (!sink_.is_live(stop_)) {
      throw Failure(fmt::format("pipeline {} has stopped", settings_.name),
                    "start it again: it goes on with what it was asked");
    }
    seen_live_at = Clock::now();
  }
}

void PipelineView::send_and_await(const Request& request) {
  const std::int64_t taken_at = topics_->send(request);
  const std::string sent_to = topics_->requests_topic_id();
  std::optional<ProgressMeter> meter;
  std::map<TableName, Job> seen;
  await([&](const State& state) {
    bool waiting = state.checkpoint.requests_read < taken_at ||
                   is_another_topic(state.checkpoint.requests_topic_id, sent_to);
    std::uint64_t estimated = 0;
    std::uint64_t read = 0;
    for (const TableName& table : request.tables) {
      const Job* job = find_job(state.tables(), table, request.id);
      if (job) seen[table] = *job;
      waiting = waiting || job != nullptr;
      estimated += seen[table].rows_estimated;
      read += job ? job->rows_read : std::max(seen[table].rows_read, seen[table].rows_estimated);
    }
    if (request.kind != Request::Kind::backfill || read == 0) return !waiting;
    if (!meter) meter.emplace("backfill", 0, 0);
    meter->set(read, estimated);
    meter->show();
    return !waiting;
  });

  for (const TableName& table : request.tables) {
    if (!state_.tables().contains(table)) throw Failure(table.dotted() + " is no longer captured");
    for (const JobFailure& failure : state_.tables().at(table).failures) {
      if (failure.id == request.id) throw Failure(fmt::format("{}: {}", table.dotted(), failure.reason));
    }
  }
}

}  // namespace tailrace
