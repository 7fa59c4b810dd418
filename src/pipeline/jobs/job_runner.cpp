#include "pipeline/jobs/job_runner.h"

#include <algorithm>
#include <utility>

namespace tailrace {

JobRunner::JobRunner(JobContext& context) : context_(context) {
  workers_.reserve(worker_count);
  while (workers_.size() < worker_count) workers_.emplace_back(context);
}

void JobRunner::run() {
  const std::stop_token stop = context_.stop.get_token();
  for (;; check_stop(stop)) {
    collect_endings();
    const PublishedTables::Copy tables = context_.tables.get();
    stop_unwanted_turns(*tables);
    start_next_turn(*tables);
    context_.injector.set_busy(!turns_.empty());
    for (std::size_t worker = 0; worker < worker_count; ++worker) {
      if (!turns_.contains(worker)) workers_[worker].disconnect();
    }
    if (turns_.empty() && !has_jobs(*tables)) {
      histories_.clear();
      context_.tables.await_change(tables, stop);
    } else {
      await_ending();
    }
  }
}

void JobRunner::await_ending() {
  const Lock lock(mutex_);
  turn_ended_.wait_for(
      mutex_, wait_slice, [&]() REQUIRES(mutex_) { return !endings_.empty(); }, context_.stop.get_token());
}

void JobRunner::collect_endings() {
  std::map<std::size_t, Ending> endings;
  {
    const Lock lock(mutex_);
    endings.swap(endings_);
  }
  for (const auto& [worker, ending] : endings) {
    if (ending.failure) std::rethrow_exception(ending.failure);
    note_result(histories_.at(turns_.at(worker).table), ending.result);
    count_cost(turns_.at(worker), workers_[worker].time_worked());
    turns_.erase(worker);
  }
}

void JobRunner::count_cost(const Turn& turn, Clock::duration worked) {
  constexpr int rest_per_work = 9;
  if (turn.job.requested || turn.job.reason.empty()) return;
  const auto now = Clock::now();
  // A table whose last repair is long past starts afresh.
  std::erase_if(costs_, [&](const auto& entry) {
    return entry.second.worked == Clock::duration() &&
           entry.second.earned_at + context_.tuning.catalog_interval * 3 < turn.begun;
  });
  // The first repair earns no rest, so that the next step of a migration follows at once.
  const bool is_repeated =
      costs_.contains(turn.table) && costs_.at(turn.table).earned_at != Clock::time_point();
  RepairCost& cost = costs_[turn.table];
  cost.worked += worked;
  if (find_job(*context_.tables.get(), turn.table, turn.job.id) != nullptr) return;
  cost.earned_at = now + std::exchange(cost.worked, {}) * rest_per_work;
  if (is_repeated) cost.resting_until = cost.earned_at;
}

bool JobRunner::rests_between_repairs(const TableName& name, const TableState& table) const {
  const auto cost = costs_.find(name);
  if (cost == costs_.end() || Clock::now() >= cost->second.resting_until) return false;
  // Nobody is kept waiting, and neither is the removal of hidden values.
  return !context_.until_caught_up && std::ranges::none_of(table.jobs, &Job::requested) &&
         context_.router.hidden().is_scrubbed(name);
}

void JobRunner::note_result(History& history, TurnResult result) const {
  // If a table is gone for good, the next look at the catalog ends its job.
  const Milliseconds short_rest = context_.tuning.catalog_interval / 3;
  if (result == TurnResult::failed) {
    history.failure_delay =
        std::min(std::max(history.failure_delay * 2, short_rest), context_.tuning.job_retry_delay_max);
    history.resting_until = Clock::now() + history.failure_delay;
  } else if (result == TurnResult::table_busy) {
    history.resting_until = Clock::now() + short_rest;
  } else if (result == TurnResult::progressed) {
    history.failure_delay = {};
    history.is_long_repair = false;
  }
}

void JobRunner::stop_unwanted_turns(const TableStates& tables) {
  for (auto& [worker, turn] : turns_) {
    if (find_job(tables, turn.table, turn.job.id) == nullptr || tables.at(turn.table).is_paused)
      turn.thread.request_stop();  // It was cancelled or paused.
    History& history = histories_.at(turn.table);
    if (turn.job.kind != Job::Kind::repair || history.is_long_repair || !has_lasted_long(turn)) continue;
    // A repair that proves to be one too many begins again when another has ended.
    if (!has_room_for_long_repair()) turn.thread.request_stop();
    history.is_long_repair = true;
  }
}

void JobRunner::start_next_turn(const TableStates& tables) {
  const auto is_long = [&](const auto& entry) { return has_lasted_long(entry.second); };
  if (turns_.size() == worker_count || !std::ranges::all_of(turns_, is_long)) return;
  const auto is_ready = [&](const auto& entry) { return may_start(entry.first, entry.second); };
  auto next = std::find_if(tables.upper_bound(last_table_), tables.end(), is_ready);
  if (next == tables.end()) next = std::ranges::find_if(tables, is_ready);
  if (next == tables.end()) return;

  // A worker whose turn has just ended still has its connections.
  std::optional<std::size_t> chosen;
  for (std::size_t worker = 0; worker < worker_count; ++worker) {
    if (!turns_.contains(worker) && (!chosen || workers_[worker].is_connected())) chosen = worker;
  }
  last_table_ = next->first;
  start_turn(*chosen, next->first, next->second);
}

bool JobRunner::may_start(const TableName& name, const TableState& table) const {
  if (table.jobs.empty() || table.is_paused || table.jobs.front().awaits_catalog ||
      rests_between_repairs(name, table))
    return false;
  if (std::ranges::any_of(turns_, [&](const auto& entry) { return entry.second.table == name; }))
    return false;
  const auto history = histories_.find(name);
  if (history == histories_.end() || history->second.job_id != table.jobs.front().id) return true;
  return Clock::now() >= history->second.resting_until &&
         (!history->second.is_long_repair || has_room_for_long_repair());
}

void JobRunner::start_turn(std::size_t worker, const TableName& name, const TableState& table) {
  const Job& job = table.jobs.front();
  History& history = histories_[name];
  if (history.job_id != job.id) history = {job.id};
  const bool may_wait = Clock::now() - history.first_turn_at < context_.tuning.catalog_interval * 5;
  context_.injector.set_busy(true);
  Thread thread("job", [this, worker, name, table, may_wait](const std::stop_token& stop) {
    Ending ending;
    try {
      ending.result = workers_[worker].take_turn(name, table, may_wait, stop);
    } catch (...) {
      ending.failure = std::current_exception();
    }
    const Lock lock(mutex_);
    endings_.emplace(worker, std::move(ending));
    turn_ended_.notify_all();
  });
  turns_.emplace(worker, Turn{name, job, Clock::now(), std::move(thread)});
}

bool JobRunner::has_lasted_long(const Turn& turn) const {
  return Clock::now() - turn.begun >= context_.tuning.backfill_slice * 2;
}

bool JobRunner::has_room_for_long_repair() const {
  const auto is_long_repair = [&](const auto& entry) {
    return histories_.at(entry.second.table).is_long_repair;
  };
  return std::cmp_less(std::ranges::count_if(turns_, is_long_repair), worker_count - 1);
}

}  // namespace tailrace
