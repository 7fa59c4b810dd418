#pragma once

#include "pipeline/stream/takeover.h"
#include "pipeline/stream/truncate_handler.h"

namespace tailrace {

// The main path: it reads the log, and has each change encoded and submitted. For one thread.
class Streamer {
 public:
  // `resumed` is the transaction, if any, of which the sink has a first part. For `hiding_held_until`, see
  // ShapeTracker.
  Streamer(AttemptContext& context, LogReader& log, StreamInjector& injector,
           std::optional<SplitTransaction> resumed, std::optional<Position>& hiding_held_until);

  // Returns once the log has finished, or `is_done` holds between two transactions, and all is committed.
  // Otherwise it throws, after it has submitted every whole transaction that it read.
  // An idle stream asks `is_done` every wait_slice, or with `may_sleep` about once a second.
  void run(const std::function<bool()>& is_done, bool may_sleep);

 private:
  void follow(const std::function<bool()>& is_done);
  Milliseconds patience();
  void on_event(const LogEvent& event);
  void on_change(const Change& change);
  void pass_over(const Change& change);
  void on_commit();

  LogReader& log_;
  StreamInjector& injector_;
  Monitor& monitor_;
  std::stop_token stop_;
  const bool shows_ordinals_;  // Maxwell's events have them as `xoffset`.
  ShapeTracker shapes_;
  ChangeEncoder encoder_;
  StreamBatcher batcher_;
  TruncateHandler truncates_;
  Takeover takeover_;
  std::int64_t transaction_time_us_ = 0;  // Of the last change.
  bool may_sleep_ = false;
  bool has_just_heard_ = false;     // The last pause of the log came with a sign of life.
  std::uint64_t changes_seen_ = 0;  // In the open transaction.
};

}  // namespace tailrace
