#pragma once

#include <optional>
#include <string>

#include "config/settings.h"
#include "connector/liveness.h"
#include "kafka/topics/topic_layout.h"

namespace tailrace::kafka {

// Keeps heartbeats as records of the control topic.
class HeartbeatTopic final : public liveness::Channel {
 public:
  // `settings` and `layout` must outlive it. `connector` is asked for the stored state.
  HeartbeatTopic(const SinkSettings& settings, const TopicLayout& layout, SinkConnector& connector)
      : settings_(settings), layout_(layout), connector_(connector) {}

  std::string description() const override { return "topic " + topic_; }
  std::unique_ptr<Writer> open_writer(const std::stop_token& stop) override;
  std::unique_ptr<Reader> open_reader(const std::stop_token& stop) override;
  void probe(const std::stop_token& stop) override;
  std::optional<std::string> owner(const std::stop_token& stop) override;

 private:
  const SinkSettings& settings_;
  const TopicLayout& layout_;
  const std::string& topic_ = layout_.control_topic();
  SinkConnector& connector_;
};

}  // namespace tailrace::kafka
