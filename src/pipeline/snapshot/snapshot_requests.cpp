#include "pipeline/snapshot/snapshot_requests.h"

#include <algorithm>
#include <exception>
#include <utility>
#include "base/log.h"
#include "pipeline/tables/table_changes.h"

namespace tailrace {
namespace {

bool ends_a_read(const TableEvent& event, const TableStates& tables) {
  const Request& request = std::get<table_event::Requested>(event).request;
  if (request.kind != Request::Kind::pause && request.kind != Request::Kind::cancel_all) return false;
  return std::ranges::any_of(request.tables, [&](const TableName& name) {
    const auto table = tables.find(name);
    return table != tables.end() && table->second.snapshot;
  });
}

}  // namespace

bool take_requests_before_snapshot(AttemptContext& context, const Checkpoint& checkpoint) {
  const PublishedTables::Copy tables = context.tables.get();
  if (!checkpoint.position || !(checkpoint.snapshot_only || has_rows_to_read(*tables))) return false;
  const std::unique_ptr<TopicStore> topics = context.sink.open_topics(context.stop.get_token());
  if (!topics) return false;
  std::int64_t read = checkpoint.requests_read;
  TableEvents events = receive_requests(*topics, read, context.router);
  if (events.empty()) return false;
  context.committer.submit({.update = {.requests_read = read, .tables = std::move(events)}, .urgent = true});
  return true;
}

SnapshotRequests::SnapshotRequests(AttemptContext& context, std::int64_t& requests_read)
    : context_(context), requests_read_(requests_read) {
  if (context.sink.has_topics())
    thread_ = Thread("requests", [this](const std::stop_token& stop) { run(stop); });
}

std::optional<StateUpdate> SnapshotRequests::finish() {
  thread_ = Thread();
  return std::move(interruption_);
}

void SnapshotRequests::run(const std::stop_token& stop) {
  std::unique_ptr<TopicStore> topics;
  while (!interruption_ && sleep_for(context_.tuning.request_interval, stop)) {
    try {
      if (!topics) topics = context_.sink.open_topics(stop);
      take(*topics, stop);
    } catch (const Interrupted&) {
      return;
    } catch (const std::exception& error) {
      // The committer reports what is wrong with the sink.
      log::debug("snapshot: cannot ask for requests: {}", error.what());
      topics.reset();
    }
  }
}

void SnapshotRequests::take(TopicStore& topics, const std::stop_token& stop) {
  std::int64_t read = requests_read_;
  TableEvents events = receive_requests(topics, read, context_.router);
  if (events.empty()) return;
  const PublishedTables::Copy tables = context_.tables.get();
  const bool interrupts =
      std::ranges::any_of(events, [&](const TableEvent& event) { return ends_a_read(event, *tables); });
  StateUpdate update{.requests_read = read, .tables = std::move(events)};
  requests_read_ = read;
  if (interrupts) {
    interruption_ = std::move(update);
    context_.stop.request_stop();
    return;
  }
  const std::uint64_t count = context_.committer.submit({.update = std::move(update), .urgent = true});
  context_.committer.await_committed(stop, count);
}

}  // namespace tailrace
