#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "config/settings.h"
#include "connector/sink.h"

namespace tailrace {

// A pipeline whose sink has topics, as another process sees it and asks things of it.
class PipelineView {
 public:
  // Throws if the sink has none, or the pipeline has never run. `command` is for those messages.
  PipelineView(const Settings& settings, SinkConnector& sink, std::string_view command, std::stop_token stop);

  const State& state() const { return state_; }
  TopicStore& topics() { return *topics_; }

  // The captured tables that have these names, or match them as patterns. Throws UsageError for one that
  // matches nothing.
  std::vector<TableName> matching_tables(const std::vector<std::string>& names) const;
  // The same, for work that needs a key unless the table is `exempt`. A pattern passes over the others.
  std::vector<TableName> keyed_tables(const std::vector<std::string>& names,
                                      bool (*exempt)(const TableState&) = nullptr) const;

  // Throws Failure unless an instance is live. `option` is what needs one.
  void require_live(std::string_view option) const;

  // Reads the state again and again until it satisfies `holds`. Throws Failure if the pipeline stops first.
  void await(const std::function<bool(const State&)>& holds);

  // Returns once the pipeline has done the request, showing its progress. Throws Failure if it failed.
  void send_and_await(const Request& request);

 private:
  std::vector<TableName> tables_named(const std::string& name) const;

  const Settings& settings_;
  SinkConnector& sink_;
  std::stop_token stop_;
  std::unique_ptr<TopicStore> topics_;
  State state_;
};

// Throws UsageError unless the sink has topics.
void require_topics(const SinkConnector& sink, std::string_view command);

}  // namespace tailrace
