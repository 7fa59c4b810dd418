#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "failover/instance.h"
#include "pipeline/commit/committer.h"
#include "pipeline/pipeline.h"
#include "pipeline/stream/stream_injector.h"
#include "routing/router.h"

namespace tailrace {

// One life of the sink and of the source connection, from the stored state to the first error. A first start,
// a restart after a crash and the recovery from any outage all take this one path.
class Attempt {
 public:
  Attempt(const Pipeline& pipeline, Instance& instance, std::stop_token stop);

  // Returns when the pipeline's work is done.
  void run();

 private:
  void claim();

  void attach();
  void recall(std::vector<TablePtr>& tables);
  void adopt_key_ids(const std::vector<TablePtr>& tables, TopicStore& topics);
  void prepare_topics(const std::vector<TablePtr>& tables);
  void capture();
  void take_snapshot();
  void follow_log();
  void stream_with_upkeep();
  void stream(StreamInjector& injector, const std::function<bool()>& is_done);
  void begin_at(const Position& position);
  void drain();

  const Pipeline& pipeline_;
  const Settings& settings_;
  Instance& instance_;
  std::stop_token stop_;
  // Separate, since the sink still commits what is whole after the source has stopped.
  std::stop_source source_stop_;
  std::stop_source sink_stop_;

  Router router_;
  State state_;  // As stored at the start; from then on only its position is kept up.
  std::unique_ptr<Sink> sink_;
  std::unique_ptr<Source> source_;
  std::unique_ptr<LogReader> log_;
  std::optional<Committer> committer_;
};

}  // namespace tailrace
