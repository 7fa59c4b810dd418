#include "pipeline/jobs/scheduler.h"

#include "base/failpoint.h"
#include "base/log.h"
#include "pipeline/tables/jobs.h"
#include "pipeline/tables/table_list.h"

namespace tailrace {

void Scheduler::run() {
  const Pipeline& pipeline = context_.pipeline;
  topics_ = pipeline.sink.open_topics(context_.stop);
  for (auto looked_at = Clock::now();; check_stop(context_.stop)) {
    if (topics_) take_requests();
    order_scrubs();
    has_begun_ = true;
    if (Clock::now() - looked_at >= pipeline.tuning.catalog_interval) {
      look_at_tables();
      looked_at = Clock::now();
    }
    if (pipeline.sink.keeps_state() && has_rows_to_read(*context_.committer.committed_tables())) {
      throw Outage("a table with no key has to be read, which takes a snapshot");
    }
    sleep_for(pipeline.tuning.request_interval, context_.stop);
  }
}

void Scheduler::take_requests() {
  const std::vector<Request> requests = topics_->receive(requests_read_);
  if (requests.empty()) return;
  TAILRACE_FAILPOINT("request.received");
  context_.injector.commit({.advance = [requests, read = requests_read_](State& state) {
    for (const Request& request : requests) take_request(state, request);
    state.checkpoint.requests_read = read;
  }});
}

void Scheduler::order_scrubs() {
  HiddenColumns& hidden = context_.router.hidden();
  const std::uint64_t revision = hidden.hiding_revision();
  const auto tables = context_.committer.committed_tables();
  if (!unscrubbed_ || revision != hiding_revision_) {
    unscrubbed_.emplace();
    for (const auto& [name, table] : *tables) unscrubbed_->push_back(name);
  }
  std::erase_if(*unscrubbed_, [&](const TableName& name) {
    return !topics_ || !tables->contains(name) || tables->at(name).absent || hidden.is_scrubbed(name);
  });
  std::vector<TableName> ordered;
  for (const TableName& name : *unscrubbed_) {
    const TableState& table = tables->at(name);
    if (context_.router.topics().keying_of(name, table.key) == Keying::exact) {
      if (!has_own_repair(table)) ordered.push_back(name);
      continue;
    }
    log::warning(
        "{} hides columns, but its records cannot be replaced by key: any from before the rule keep their "
        "values until retention removes them, or the topic is deleted",
        name.dotted());
    hidden.note_scrubbed(name, hidden.demands_on(name));
  }
  if (!ordered.empty()) {
    context_.injector.commit({.advance = [ordered](State& state) {
      for (const TableName& name : ordered) order_scrub(state, name);
    }});
  }
  hiding_revision_ = revision;
}

void Scheduler::look_at_tables() {
  if (!watch_) watch_ = context_.source.watch_tables();
  update_roster(*watch_, *context_.committer.committed_tables(),
                {context_.pipeline.settings, context_.router, topics_.get(), &withheld_},
                [&](const auto& step, const auto& topics) {
                  ++context_.captures;
                  unscrubbed_.reset();
                  context_.injector.commit({.advance = step, .topics = topics});
                });
  withheld_reported_.log_new(withheld_);
  Findings obstacles = watch_->obstacles();
  obstacles.insert(obstacles.end(), withheld_.begin(), withheld_.end());
  context_.pipeline.monitor.note_obstacles(obstacles);
}

}  // namespace tailrace
