#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "kafka/client/admin.h"

namespace tailrace::kafka {

// Takes quick looks at topics, as a running pipeline does every few seconds. An idle client costs threads and
// wake-ups, so all in the process that have the same brokers and login share one. For one thread at a time.
class TopicSpotter {
 public:
  // `settings` must outlive it.
  TopicSpotter(const SinkSettings& settings, std::stop_token stop)
      : settings_(settings), stop_(std::move(stop)) {}

  // As Admin::describe(), or nothing after an outage or a second with no answer.
  std::optional<TopicDescriptions> describe(const std::set<std::string>& topics);

 private:
  const SinkSettings& settings_;
  std::stop_token stop_;
  std::shared_ptr<Client> client_;
  std::optional<Admin> admin_;
  bool has_failed_ = false;  // The last request over this client.
};

}  // namespace tailrace::kafka
