#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "format/encoder.h"
#include "model/state.h"
#include "pipeline/record_guard.h"

namespace tailrace {

// Gives each table its topic and its encoders. It must outlive the sink. Any thread may call.
class Router {
 public:
  Router(const Settings& settings, const Format& format);

  // From now on encoder_for() applies sink.on_bad_record. Call it before other threads call anything.
  void write_to(Sink& sink) { guard_.emplace(sink, format_, dead_letters()); }

  // Null if a bad record stops the pipeline.
  const Topic* dead_letters() const { return dead_letters_ ? &*dead_letters_ : nullptr; }

  // Throws Failure if another table has the same topic.
  const Topic& topic_for(const TableSchema& table);

  // What the state says of a table when its capture begins.
  TableState describe(const TablePtr& table);

  // The keys that the topics hold already.
  void expect_keys(const TableStates& tables);
  // Its topic holds no keys any more.
  void forget_key(const TableName& table);
  // Nothing if no record of it was ever made.
  std::optional<TableState> expected_of(const TableName& table);

  // Throws Failure if the table's key is no longer the one in its topic.
  std::unique_ptr<TableEncoder> encoder_for(const TablePtr& table);
  // The same, for records that are not written anywhere.
  std::unique_ptr<TableEncoder> unguarded_encoder_for(const TablePtr& table);
  // For removing keys, whichever kind the topic holds.
  std::unique_ptr<TableEncoder> remover_for(const TablePtr& table);

  const Format& format() const { return format_; }

 private:
  struct Route {
    TableName table;
    Topic topic;
  };

  const std::string prefix_;
  const Format& format_;
  std::optional<Topic> dead_letters_;
  std::optional<RecordGuard> guard_;
  std::mutex mutex_;
  std::map<std::string, Route> routes_;  // By collision key.
  TableStates expected_;
};

}  // namespace tailrace
