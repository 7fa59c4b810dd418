#include "kafka/sink/topic_guard.h"

#include "connector/topic_store.h"

namespace tailrace::kafka {

TopicDescriptions TopicGuard::note(const std::set<std::string>& topics) {
  TopicDescriptions descriptions = admin().describe_when_ready(topics);
  for (const auto& [name, description] : descriptions) {
    if (ids_.try_emplace(name, description.id).first->second != description.id) throw topic_replaced(name);
  }
  return descriptions;
}

void TopicGuard::end_transaction() {
  relied_on_.clear();
  admin_.reset();
}

void TopicGuard::check() {
  constexpr Milliseconds interval{200};
  constexpr Milliseconds pause_after_failure{10'000};
  if (Clock::now() < next_check_) return;
  next_check_ = Clock::now() + interval;
  const std::optional<TopicDescriptions> descriptions = spotter_.describe(relied_on_);
  if (!descriptions) {
    // The broker that was asked may be one that the commit does not need.
    next_check_ = Clock::now() + pause_after_failure;
    return;
  }
  for (const std::string& topic : relied_on_) {
    const auto found = descriptions->find(topic);
    if (found == descriptions->end() || is_another_topic(ids_.at(topic), found->second.id))
      throw topic_replaced(topic);
  }
}

Admin& TopicGuard::admin() {
  return admin_ ? *admin_ : admin_.emplace(settings_, stop_);
}

}  // namespace tailrace::kafka
