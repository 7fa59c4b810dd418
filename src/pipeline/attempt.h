#pragma once

#include "failover/instance.h"
#include "pipeline/commit/attempt_context.h"
#include "pipeline/pipeline.h"
#include "pipeline/stream/stream_injector.h"

namespace tailrace {

// One life of the sink and of the source connection, from the stored state to the first error. A first start,
// a restart after a crash and the recovery from any outage all take this one path.
class Attempt {
 public:
  enum class Outcome : std::uint8_t {
    done,
    needs_snapshot,  // A table has to be read by a snapshot, which takes another attempt.
  };

  Attempt(const Pipeline& pipeline, Instance& instance, std::stop_token stop);

  Outcome run();

 private:
  enum class SnapshotEnd : std::uint8_t { done, put_off, interrupted };

  Outcome capture();
  SnapshotEnd take_snapshot();
  Outcome end_snapshot_only();
  std::unique_ptr<Snapshot> open_snapshot_in_time();
  bool backfill_instead(const TableStates& tables);
  Outcome follow_log();
  void stream(StreamInjector& injector, bool may_sleep, const std::function<bool()>& is_done);
  void begin_at(const Position& position);
  void drain();

  const Pipeline& pipeline_;
  Instance& instance_;
  std::stop_token stop_;
  // These are separate, since the sink still commits what is whole after the source has stopped.
  std::stop_source source_stop_;
  std::stop_source sink_stop_;
  PublishedTables tables_;
  Router router_;
  std::unique_ptr<Sink> sink_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<LogReader> log_;
  Checkpoint checkpoint_;  // As it was stored at the start, with the position that has been submitted since.
  std::optional<Position> hiding_held_until_;
  std::optional<Position> caught_up_at_;
  std::optional<Committer> committer_;
  std::optional<AttemptContext> context_;
};

}  // namespace tailrace
