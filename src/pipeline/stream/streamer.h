#pragma once

#include <optional>
#include <stop_token>

#include "connector/source.h"
#include "pipeline/commit/committer.h"
#include "pipeline/pipeline.h"
#include "pipeline/stream/stream_injector.h"
#include "pipeline/stream/transaction_tally.h"
#include "pipeline/tables/jobs.h"
#include "routing/encoder_cache.h"

namespace tailrace {

// Moves the log into deliveries, and acknowledges what the sink has committed. For one thread.
class Streamer {
 public:
  // `split` is the transaction, if any, of which the sink has a first part.
  Streamer(LogReader& log, const Pipeline& pipeline, Router& router, Committer& committer,
           StreamInjector& injector, std::optional<SplitTransaction> split, std::stop_token stop);

  // Returns once the log has finished, or `is_done` holds between two transactions, and all of it is
  // committed. Otherwise it throws, having submitted every whole transaction that it read.
  void run(const std::function<bool()>& is_done);

 private:
  void follow(const std::function<bool()>& is_done);
  Milliseconds patience() const;
  void on_begin();
  void on_change(const Change& change);
  void on_new_shape(const TablePtr& shape, const TableSchema* before);
  void on_altered(const Alteration& alteration);
  void pass_over(const Change& change);
  void finish_takeover();
  Keying encode(const Change& change, Batch& batch);
  void take(const Change& change);
  bool has_record(const Change& change);
  void on_truncate(const Change& change);
  void sweep(const Change& truncate);
  void on_commit();
  void on_quiet();
  void let_insertions_in();

  bool holds_whole_transactions() const;
  void submit_whole(bool urgent);
  void submit_part(std::uint64_t changes_taken, bool urgent);
  std::function<void(State&)> step_to(std::optional<SplitTransaction> split);
  bool has_news_of_tables() const;
  void wait_for_room();
  void stand_by();
  void acknowledge();

  LogReader& log_;
  const Pipeline& pipeline_;
  Router& router_;
  const HiddenColumns::Catalog catalog_;
  EncoderCache encoders_;
  std::optional<TransactionTally> tally_;  // If there is a transaction topic.
  StreamInjector& injector_;
  Committer& committer_;
  const Tuning tuning_;
  std::stop_token stop_;

  std::optional<SplitTransaction> resumed_;  // Until that transaction's end is read.
  Batch batch_;
  Batch::Mark last_size_;
  Batch handed_over_;  // The records of the last change that another tool delivered.
  TablePtr handed_over_table_;
  Clock::time_point batch_begun_;
  std::int64_t whole_time_us_ = 0;                  // Of the last whole transaction with a change.
  std::vector<std::int64_t> transaction_times_us_;  // Of the whole transactions in the batch.
  TableNews news_;                                  // Not yet in a delivery.
  std::optional<std::uint64_t> hidden_revision_;    // Of the memory that is in one.
  std::unique_ptr<TopicStore> topics_;              // Opened for the first truncate.

  bool in_transaction_ = false;
  bool ending_transaction_ = false;  // The log's position is past it, but its records are not yet whole.
  Batch::Mark transaction_start_;
  bool part_submitted_ = false;
  std::int64_t transaction_time_us_ = 0;

  Position submitted_position_;
  Clock::time_point submitted_at_;
  std::uint64_t acknowledged_commits_ = 0;
};

}  // namespace tailrace
