#include "pipeline/snapshot/snapshotter.h"

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

#include "base/failpoint.h"
#include "base/log.h"
#include "base/watchdog.h"
#include "pipeline/snapshot/snapshot_requests.h"
#include "pipeline/tables/key_changes.h"
#include "pipeline/tables/outbox_rewrites.h"
#include "routing/outbox_tracker.h"

namespace tailrace {

namespace {

// The batch's last row. Null if it holds only dead letters, or the events of an outbox.
Record* last_read(Batch& batch) {
  const auto last = std::ranges::find_if(batch.records.rbegin(), batch.records.rend(),
                                         [](const Record& record) { return record.topic->has_rows; });
  return last == batch.records.rend() ? nullptr : &*last;
}

}  // namespace

bool Snapshotter::run(const TableStates& tables, std::size_t workers, bool resumed,
                      std::int64_t& requests_read) {
  plan_ = plan_snapshot(snapshot_, tables, router_.topics(), workers);
  plan_outboxes();
  submit_plan(resumed);

  std::uint64_t rows_read = 0;
  std::uint64_t rows_estimated = 0;
  for (const auto& [name, progress] : plan_.progress) {
    rows_read += progress.rows_read;
    rows_estimated += progress.rows_estimated;
  }
  log::info("snapshot: reading {} table(s) at {}, about {} rows{}", plan_.progress.size(),
            snapshot_.position().text, rows_estimated,
            rows_read > 0 ? fmt::format(", of which {} are delivered", rows_read) : "");

  ProgressMeter meter("snapshot", rows_read, rows_estimated);
  SnapshotRequests requests(context_, requests_read);
  {
    std::vector<Thread> threads(std::min(workers, plan_.tasks.size()));
    {
      const Lock lock(mutex_);
      workers_running_ = threads.size();
    }
    try {
      for (Thread& thread : threads)
        thread = Thread("snapshot", [&](const std::stop_token&) { work(meter); });
      supervise(meter);
    } catch (const Interrupted&) {
      log::debug("snapshot: interrupted");
    } catch (...) {
      stop_.request_stop();
      throw;
    }
  }
  std::optional<StateUpdate> interruption = requests.finish();
  const Lock lock(mutex_);
  if (interruption) {
    committer_.submit(std::move(held_));
    committer_.submit({.update = std::move(*interruption), .urgent = true});
    return false;
  }
  if (failure_) std::rethrow_exception(failure_);
  check_stop(stop_.get_token());

  TAILRACE_FAILPOINT("snapshot.last-chunk");
  if (Record* read = last_read(held_.batch)) router_.format().mark_last_read(held_.batch, *read);
  held_.urgent = true;
  committer_.submit(std::move(held_));
  meter.show_end();
  return true;
}

// Outboxes come first, since the ledger grows for as long as their first read is not over.
void Snapshotter::plan_outboxes() {
  std::vector<SnapshotPlan::Task> outboxes;
  std::vector<SnapshotPlan::Task> others;
  for (const SnapshotPlan::Task& task : plan_.tasks) {
    const auto outbox = OutboxTracker::of(task.table, router_.outboxes(), router_.transformer());
    if (outbox && is_rewritten_unseen(*task.table, *context_.tables.get()))
      throw Outage(task.table->name.dotted() + " was rewritten as its snapshot began");
    if (!outbox || outbox->may_read(task.range.after)) {
      (outbox ? outboxes : others).push_back(task);
    } else {
      plan_.progress.erase(task.table->name);
      committer_.submit({.update = {.tables = {table_event::OutboxReadGivenUp{task.table->name}}}});
    }
  }
  plan_.tasks = std::move(outboxes);
  std::ranges::move(others, std::back_inserter(plan_.tasks));
}

// The stream stands at the snapshot's position, so the tables' keys are those that their topics get next.
TableEvents Snapshotter::follow_keys() {
  TableEvents events;
  for (const SnapshotPlan::Task& task : plan_.tasks) {
    if (!follows_log_ || router_.transformer().withholds(*task.table)) continue;
    // The next attempt leaves the table out.
    if (router_.key_fit_of(task.table) == KeyFit::missing)
      throw Outage(task.table->name.dotted() + " lost its key as the snapshot began");
    std::ranges::move(follow_key(task.table, router_), std::back_inserter(events));
  }
  return events;
}

void Snapshotter::submit_plan(bool resumed) {
  TableEvents planned = follow_keys();
  Batch batch;
  if (resumed) {
    // A table with no key is read again from its start, and its rows replace nothing. So consumers are told
    // to forget what they have.
    for (const TablePtr& table : plan_.keyless) {
      if (router_.keying_of(*table) != Keying::none) continue;
      Change truncate = snapshot_.blank_read();
      truncate.operation = Operation::truncate;
      truncate.table = table;
      router_.encoder_for(table)->encode(truncate, batch);
      if (batch.records.size() >= committer_.batch_records())
        committer_.submit({.batch = std::exchange(batch, {})});
    }
  }
  for (const auto& [name, progress] : plan_.progress)
    planned.emplace_back(table_event::SnapshotPlanned{name, progress});
  committer_.submit({.batch = std::move(batch), .update = {.tables = std::move(planned)}});
}

void Snapshotter::supervise(ProgressMeter& meter) {
  for (;;) {
    {
      const Lock lock(mutex_);
      if (worker_ended_.wait_for(mutex_, wait_slice,
                                 [&]() REQUIRES(mutex_) { return workers_running_ == 0; }))
        return;
    }
    feed_watchdog();
    snapshot_.watch();
    meter.show();
  }
}

// A database that admits fewer connections than there are workers is read with those that it does admit.
std::unique_ptr<RangeReader> Snapshotter::open_reader() {
  try {
    return snapshot_.open_reader();
  } catch (const Outage& outage) {
    const Lock lock(mutex_);
    if (workers_running_ == 1 && next_task_ < plan_.tasks.size()) throw;
    log::warning("snapshot: going on with one worker fewer: {}", outage.what());
    --workers_running_;
    return nullptr;
  }
}

void Snapshotter::work(ProgressMeter& meter) {
  std::exception_ptr failure;
  try {
    const auto reader = open_reader();
    if (!reader) return;
    for (std::size_t task = next_task_++; task < plan_.tasks.size(); task = next_task_++) {
      read_range(*reader, plan_.tasks[task], meter);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  {
    const Lock lock(mutex_);
    if (!failure_) failure_ = failure;
    --workers_running_;
  }
  if (failure) stop_.request_stop();
  worker_ended_.notify_all();
}

void Snapshotter::read_range(RangeReader& reader, const SnapshotPlan::Task& task, ProgressMeter& meter) {
  const auto encoder = router_.encoder_for(task.table);
  const auto outbox = OutboxTracker::of(task.table, router_.outboxes(), router_.transformer());
  reader.start(task.table->name, task.range);
  const std::size_t records_max = committer_.batch_records();
  Batch::Mark last_size;
  for (bool more = true; more;) {
    Batch batch;
    batch.reserve_like(last_size);
    table_event::RangeRead step{.table = task.table->name, .through = task.range.through};
    constexpr std::uint64_t step_rows_max = 100'000;  // Rows that a `where` drops fill no batch.
    while (batch.bytes.size() < tuning_.batch_bytes_max && batch.records.size() < records_max &&
           step.rows < step_rows_max) {
      const Change* row = reader.next();
      more = row != nullptr;
      if (!more) break;
      if (!outbox || !outbox->was_sent(*row)) encoder->encode(*row, batch);
      ++step.rows;
    }
    last_size = batch.mark();
    if (more) step.reached = reader.cursor();
    TAILRACE_FAILPOINT("snapshot.chunk-read");
    meter.add(step.rows);
    TableEvents events;
    if (outbox) events.emplace_back(table_event::OutboxRowsSent{step.table, outbox->confirm_read()});
    events.emplace_back(std::move(step));
    hand_over(std::move(batch), std::move(events));
    do {
      check_stop(stop_.get_token());
    } while (!committer_.wait_for_room(wait_slice));
  }
}

void Snapshotter::hand_over(Batch batch, TableEvents events) {
  const Lock lock(mutex_);
  if (last_read(batch) == nullptr && held_.batch.bytes.size() < 2 * tuning_.batch_bytes_max &&
      held_.batch.records.size() + batch.records.size() <= committer_.delivery_records_max()) {
    held_.batch.append(batch, {});
  } else if (!batch.records.empty()) {
    committer_.submit(std::exchange(held_, {.batch = std::move(batch)}));
  }
  std::ranges::move(events, std::back_inserter(held_.update.tables));
}

}  // namespace tailrace
