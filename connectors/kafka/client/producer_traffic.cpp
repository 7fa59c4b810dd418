#include "kafka/client/producer_traffic.h"

#include <algorithm>

namespace tailrace::kafka {
namespace {

constexpr std::chrono::microseconds refusal_back_off{20'000};  // librdkafka's.

// These settle where one transaction in 400 is refused.
constexpr std::chrono::microseconds pause_step_up{800};
constexpr std::chrono::microseconds pause_step_down{2};

}  // namespace

void ProducerTraffic::note_request(std::int16_t api_key, Clock::time_point now) {
  const Lock lock(mutex_);
  if (api_key == produce) {
    ++produce_requests_open_;
    has_produced_ = true;
  } else if (api_key == add_partitions) {
    // The interceptors do not show a response's content, but only a refusal is followed by just this wait.
    const Clock::duration wait = now - answered_at_;
    if (has_added_ && !has_produced_ && wait >= refusal_back_off && wait < refusal_back_off * 3 / 2)
      pause_ = std::min(pause_ + pause_step_up, refusal_back_off);
    is_adding_ = has_added_ = true;
  } else if (api_key == end_transaction) {
    ++end_transaction_requests_;
    produce_requests_open_ = 0;
    has_added_ = has_produced_ = false;
    pause_ -= std::min(pause_, pause_step_down);
  }
}

void ProducerTraffic::note_response(std::int16_t api_key, Clock::time_point now) {
  if (api_key != produce && api_key != add_partitions) return;
  const Lock lock(mutex_);
  answered_at_ = now;
  if (api_key == produce) {
    produce_requests_open_ = std::max(produce_requests_open_ - 1, 0);
  } else {
    is_adding_ = false;
  }
}

int ProducerTraffic::end_transaction_requests() const {
  const Lock lock(mutex_);
  return end_transaction_requests_;
}

Clock::time_point ProducerTraffic::busy_at(Clock::time_point now) const {
  const Lock lock(mutex_);
  return produce_requests_open_ > 0 || is_adding_ ? now : answered_at_;
}

std::chrono::microseconds ProducerTraffic::pause() const {
  const Lock lock(mutex_);
  return pause_;
}

}  // namespace tailrace::kafka
