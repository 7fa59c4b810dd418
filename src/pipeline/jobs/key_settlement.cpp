#include "pipeline/jobs/key_settlement.h"

#include <algorithm>
#include <exception>
#include "base/log.h"
#include "pipeline/tables/key_changes.h"

namespace tailrace {

bool is_key_settled(const JobTurn& turn, const TableState& table, const TablePtr& shape) {
  Router& router = turn.context.router;
  if (router.transformer().withholds(*shape)) return true;
  return !table.may_rekey && !table.awaits_compaction && router.key_fit_of(shape) == KeyFit::same;
}

TurnResult settle_key(const JobTurn& turn) {
  JobContext& context = turn.context;
  Router& router = context.router;
  // The window is spoiled if the stream meets a shape that may be later than this one.
  StreamInjector::Window window(context.injector, turn.table);
  const std::optional<TableDescription> found = turn.reader.open(turn.table);
  if (!found) return TurnResult::table_busy;
  turn.reader.close();

  // The stream's thread must neither wait for the sink nor get this job's error.
  const bool is_compacted = found->schema->key.empty() && turn.topics != nullptr &&
                            std::ranges::any_of(router.topics_of(*found->schema), [&](const Topic* topic) {
                              return turn.topics->is_compacted(topic->name);
                            });
  std::exception_ptr failure;
  const auto settle = [&](StateUpdate& update) {
    try {
      update.tables = settle_key(found->schema, router, [&](const std::string&) { return is_compacted; });
    } catch (const Failure&) {
      failure = std::current_exception();
    }
    // A repair that has yet to read covers the new key too, and anchors itself again.
    if (!update.tables.empty() && turn.job.kind == Job::Kind::repair && turn.job.after.empty()) {
      Job job = turn.job;
      job.has_begun = false;
      update.tables.insert(update.tables.begin(), table_event::JobAdvanced{turn.table, std::move(job)});
    }
    return !failure;
  };
  const Position log_end = turn.reader.log_end();
  // This ignores the turn's stop, which comes as soon as the job has left the state.
  const bool is_settled = context.injector.commit({.after = log_end, .window = &window, .admit = settle},
                                                  context.stop.get_token());
  if (failure) std::rethrow_exception(failure);
  if (!is_settled) return TurnResult::table_busy;

  // Only now is it certain that no restart sends a record with no key again, which compaction would refuse.
  const PublishedTables::Copy tables = context.tables.get();
  if (const auto table = tables->find(turn.table);
      table != tables->end() && table->second.awaits_compaction) {
    for (const Topic* topic : router.topics_of(*found->schema)) {
      if (turn.topics == nullptr || !topic->compacted) continue;
      if (context.settings.sink.create_topics) {
        turn.topics->compact(topic->name);
      } else if (!turn.topics->is_compacted(topic->name)) {
        log::warning(
            "topic {} stays uncompacted, since sink.create_topics is false; fix: set its cleanup.policy to "
            "compact",
            topic->name);
      }
    }
    turn.commit(table_event::TopicCompacted{turn.table});
  }
  return TurnResult::progressed;
}

}  // namespace tailrace
