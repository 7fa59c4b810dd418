#include "pipeline/jobs/repair.h"

#include "base/log.h"
#include "pipeline/jobs/key_settlement.h"
#include "pipeline/jobs/mender.h"
#include "pipeline/tables/transitions.h"

namespace tailrace {
namespace {

// Enough of a table that is gone to find its topic and to name it in events.
TablePtr outline_of(const TableName& name, const TableState& state, const SourceSettings& source) {
  TableSchema outline{.database = source.database.empty() ? name.schema : source.database, .name = name};
  for (const std::string& column : state.key) {
    outline.key.push_back(outline.columns.size());
    outline.columns.push_back({.name = column, .nullable = false});
  }
  return std::make_shared<const TableSchema>(std::move(outline));
}

// With no topic to compare with, consumers get the whole table again. Those of a file are first told to
// forget what they have.
void turn_into_backfill(const JobTurn& turn, const TablePtr& table) {
  if (turn.topics != nullptr) {
    log::warning("{} cannot be compared with its topic: all its rows are sent again, but no key is removed",
                 turn.table.dotted());
  }
  Change truncate = turn.reader.blank_read();
  truncate.operation = Operation::truncate;
  truncate.table = table;
  Batch batch;
  const auto encoder = turn.context.router.encoder_for(table);
  if (turn.topics == nullptr && turn.context.settings.tables.truncate != TruncateMode::skip)
    encoder->encode(truncate, batch);
  const Job backfill{.kind = Job::Kind::backfill,
                     .id = turn.job.id,
                     .requested = turn.job.requested,
                     .reason = turn.job.reason,
                     .has_begun = true};
  turn.context.injector.commit(
      {.batch = std::move(batch), .update = {.tables = {table_event::JobAdvanced{turn.table, backfill}}}},
      turn.stop);
}

bool mend(JobTurn turn, ChunkMerger& merger, const TablePtr& table,
          const std::optional<TableDescription>& found) {
  HiddenColumns& hidden = turn.context.router.hidden();
  std::vector<std::string> demands = hidden.demands_on(turn.table);
  turn.job.rows_estimated = found ? found->rows_estimated : 0;
  Mender mender(turn, merger, table, !found);
  if (!mender.run()) return false;
  // Deletes in a scrubbed topic repeat masked fields as they find them. So if a record may still hold a clear
  // value, the topic does not count as scrubbed, and the scheduler orders another scrub.
  if (!mender.has_missed_rows() && !turn.job.only_removes_own)
    hidden.note_scrubbed(turn.table, std::move(demands));
  return true;
}

}  // namespace

TurnResult run_repair(const JobTurn& turn, ChunkMerger& merger, const TableState& table, bool may_wait) {
  JobContext& context = turn.context;
  Router& router = context.router;
  const std::string name = turn.table.dotted();
  const std::optional<TableDescription> found = turn.reader.open(turn.table);
  if (found) turn.reader.close();
  if (!found && table.is_captured()) return TurnResult::table_busy;
  if (!table.is_captured() && turn.job.requested) throw Failure("the table is not being captured");
  // If an unlisted table goes again before the next look at the catalog, only this job knows of its keys.
  if (found && table.status == TableStatus::unlisted && may_wait) return TurnResult::table_busy;
  if (found && table.is_captured() && !is_key_settled(turn, table, found->schema)) return settle_key(turn);

  const bool compares =
      turn.topics != nullptr && router.topics().keying_of(turn.table, table.key) == Keying::exact;
  const TablePtr shape = found ? found->schema : outline_of(turn.table, table, context.settings.source);
  const bool is_outbox = router.topics().rule_for(turn.table).outbox != nullptr;
  if (found && is_outbox) {
    log::warning("{} is an outbox, and is not repaired; `tailrace backfill` would send all its rows again",
                 name);
  } else if (found && !table.is_captured()) {
    log::debug("{} is left out, and its topic stays as it is", name);
  } else if (!found && context.settings.tables.on_drop == DropMode::keep) {
    log::info("{} is gone, and its topic stays as it is, since tables.on_drop is keep", name);
  } else if (found && leaves_unread(table, turn.job)) {
    const Drift drift{.reason = turn.job.reason};
    turn.commit(table_event::WentStale{turn.table, drift, false, false});
  } else if (compares) {
    if (!mend(turn, merger, shape, found)) return TurnResult::table_busy;
  } else if (found && !turn.job.scrubs && !turn.job.only_removes_own) {
    turn_into_backfill(turn, shape);
    return TurnResult::progressed;
  }

  // A table that wrote to a shared topic stays listed, so that its keys do not pass for extra ones of the
  // others. So does an outbox, whose rows would make events again if it came back as a new one.
  const bool forgets =
      !found && turn.topics != nullptr && !is_outbox && !router.topics().is_shared(router.topic_for(*shape));
  const bool ends_lag = compares && !turn.job.scrubs && !turn.job.only_removes_own;
  // This ignores the turn's stop, which comes as soon as the job has left the state.
  context.injector.commit(
      {.update = {.tables = {table_event::JobEnded{turn.table, turn.job.id, {}, forgets, ends_lag}}}},
      context.stop.get_token());
  if (!context.tables.get()->contains(turn.table)) router.keys().forget(turn.table);
  return TurnResult::progressed;
}

}  // namespace tailrace
