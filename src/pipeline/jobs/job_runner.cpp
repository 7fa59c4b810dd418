#include "pipeline/jobs/job_runner.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "pipeline/jobs/backfill.h"
#include "pipeline/jobs/repair.h"
#include "pipeline/tables/jobs.h"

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

}  // namespace

void JobRunner::run() {
  const auto has_work = [&](const auto& entry) {
    const auto resting = resting_until_.find(entry.first);
    return !entry.second.jobs.empty() && (resting == resting_until_.end() || resting->second <= Clock::now());
  };
  for (TableName last;; check_stop(context_.stop)) {
    const std::uint64_t commits = context_.committer.commit_count();
    const auto tables = context_.committer.committed_tables();
    auto next = std::find_if(tables->upper_bound(last), tables->end(), has_work);
    if (next == tables->end()) next = std::ranges::find_if(*tables, has_work);
    const bool is_busy = has_jobs(*tables);
    context_.injector.set_busy(is_busy);
    if (next != tables->end()) {
      last = next->first;
      attempt(next->first, next->second);
      continue;
    }
    disconnect();
    if (is_busy) {
      sleep_for(wait_slice, context_.stop);
      continue;
    }
    waiting_since_.clear();
    resting_until_.clear();
    while (sleep_for(wait_slice, context_.stop) && context_.committer.commit_count() == commits) {
    }
  }
}

void JobRunner::disconnect() {
  merger_.reset();
  merging_.reset();
  reader_.reset();
  topics_.reset();
}

void JobRunner::attempt(const TableName& name, const TableState& table) {
  const Job& job = table.jobs.front();
  try {
    work(name, table, job);
    context_.injector.commit({});
  } catch (const TableMoved& moved) {
    // The job stays. If the table is gone for good, the next look at the catalog ends it.
    log::debug("{}; trying again", moved.what());
    context_.injector.commit({});
    sleep_for(context_.pipeline.tuning.catalog_interval / 3, context_.stop);
  } catch (const Error& error) {
    if (dynamic_cast<const KeyLost*>(&error) != nullptr && !job.requested && !table.absent &&
        may_wait_for_catalog(job)) {
      // The job stays until the key is back, or the next look at the catalog leaves the table out.
      log::debug("{}; trying again", error.what());
      disconnect();
      sleep_for(context_.pipeline.tuning.catalog_interval / 3, context_.stop);
      return;
    }
    if (dynamic_cast<const Unreadable*>(&error) != nullptr && !job.requested && !table.absent &&
        !context_.pipeline.until_caught_up) {
      // The job stays until the grant is made, and the other tables go on.
      if (waiting_since_.try_emplace(job.id, Clock::now()).second) {
        log::error("the work on {} waits: {}; fix: {}", name.dotted(), error.what(), error.fix());
        context_.pipeline.monitor.note({Incident::Kind::job, error.what(), error.fix()});
      }
      disconnect();
      resting_until_[name] = Clock::now() + context_.pipeline.tuning.catalog_interval;
      return;
    }
    // A table that is no longer captured may be one that this account may no longer read.
    if (error.kind() != ErrorKind::failure || (!job.requested && !table.absent)) throw;
    disconnect();
    const std::string reason =
        printable(error.what()) + (error.fix().empty() ? "" : "; fix: " + printable(error.fix()));
    log::error("the work on {} failed: {}", name.dotted(), reason);
    context_.injector.commit(
        {.advance = [name, id = job.id, reason](State& state) { end_job(state, name, id, reason); }});
  }
}

void JobRunner::work(const TableName& name, const TableState& table, const Job& job) {
  // What a reader knows of the publication and of keys is then out of date.
  const std::uint64_t captures = context_.captures;
  if (captures != captures_waited_out_) disconnect();
  if (!reader_) {
    reader_ = context_.source.open_table_reader();
    topics_ = context_.pipeline.sink.open_topics(context_.stop);
  }
  if (merging_ != name) {
    merger_.emplace(*reader_, context_.router, context_.injector,
                    context_.pipeline.settings.backfill.rows_per_second, context_.stop);
    merging_ = name;
  }
  // An earlier process may have streamed a commit that is not visible yet; and a transaction that wrote
  // before the log carried its table shows in neither the log nor a read until it ends.
  if (captures != captures_waited_out_) {
    reader_->expect_open_transactions();
    await_expected(*reader_, context_.stop);
    captures_waited_out_ = captures;
  }

  if (job.kind == Job::Kind::repair) {
    repair(name, table, job);
    return;
  }
  if (job.after.empty()) log::info("backfill: reading {}", name.dotted());
  continue_backfill(*merger_, *reader_, name, job, context_.pipeline.tuning.backfill_slice);
}

void JobRunner::repair(const TableName& name, const TableState& table, const Job& job) {
  // A write that is older than the cause of the repair must never excuse a key.
  context_.injector.commit({.after = reader_->log_end()});
  const std::optional<TableDescription> found = reader_->open(name);
  if (found) reader_->close();
  if (!found && !table.absent) throw TableMoved(name);
  if (table.absent && job.requested) throw Failure("the table is not being captured");
  // The log has shown the table before the catalog did. If it goes again before the next look, only this job
  // knows.
  if (found && table.absent && table.is_new && may_wait_for_catalog(job)) throw TableMoved(name);

  Router& router = context_.router;
  const Settings& settings = context_.pipeline.settings;
  const bool compares = topics_ && router.topics().keying_of(name, table.key) == Keying::exact;
  const bool is_outbox = router.topics().rule_for(name).outbox != nullptr;
  const bool gone = !found;
  if (is_outbox && !gone) {
    log::warning("{} is an outbox, and is not repaired; `tailrace backfill` would send all its rows again",
                 name.dotted());
  } else if (found && !table.absent && !compares && !job.scrubs) {
    if (topics_)
      log::warning("{} cannot be compared with its topic: all its rows are sent again, but no key is removed",
                   name.dotted());
    restart_as_backfill(found->schema, job);
    return;
  }

  const TablePtr schema = found ? found->schema : outline_of(name, table, settings.source);
  if (gone && settings.tables.on_drop == DropMode::keep) {
    log::info("{} is gone, and its topic stays as it is, since tables.on_drop is keep", name.dotted());
  } else if (compares &&
             (gone || !table.absent)) {  // A table that is there but left out keeps its topic too.
    std::vector<std::string> demands = router.hidden().demands_on(name);
    Repair(*reader_, *topics_, router, context_.injector, *merger_, context_.stop)
        .run(schema, gone, job, settings.tables.truncate);
    router.hidden().note_scrubbed(name, std::move(demands));
  }

  // While a table is listed, its records in a shared topic do not pass for extra ones of the others.
  const bool forgets = gone && topics_ && !router.topics().is_shared(router.topic_for(*schema));
  context_.injector.commit({.advance = [name, id = job.id, forgets](State& state) {
    const bool was_current = find_job(state.tables(), name, id) != nullptr;
    end_job(state, name, id);
    if (was_current && forgets && state.tables().at(name).absent && state.tables().at(name).jobs.empty())
      state.edit_tables().erase(name);
  }});
  if (!context_.committer.committed_tables()->contains(name)) router.forget_key(name);
}

// True for the time of a few looks at the catalog, from the first call for this job.
bool JobRunner::may_wait_for_catalog(const Job& job) {
  const Clock::time_point since = waiting_since_.try_emplace(job.id, Clock::now()).first->second;
  return Clock::now() - since < context_.pipeline.tuning.catalog_interval * 5;
}

// With no topic to compare with, consumers get the table again. Those of a file are first told to forget it.
void JobRunner::restart_as_backfill(const TablePtr& table, const Job& job) {
  Change truncate = reader_->blank_read();
  truncate.operation = Operation::truncate;
  truncate.table = table;
  Batch batch;
  const auto encoder = context_.router.encoder_for(table);
  if (!topics_ && context_.pipeline.settings.tables.truncate != TruncateMode::skip)
    encoder->encode(truncate, batch);
  context_.injector.commit(
      {.batch = std::move(batch), .advance = [name = table->name, id = job.id](State& state) {
         update_job(state, name, id, [](Job& stored) { stored.kind = Job::Kind::backfill; });
       }});
}

}  // namespace tailrace
