#include "postgres/log/lookahead.h"

#include <set>
#include <thread>

#include "base/error.h"

namespace tailrace::postgres {

std::optional<pgoutput::Frame> Lookahead::next(Milliseconds nap_time, Milliseconds wait) {
  if (!gaps_.empty() && !fetch()) {
    std::this_thread::sleep_for(std::min(wait, Milliseconds(2)));
    return std::nullopt;
  }
  if (held_.empty()) {
    current_.is_fetched = false;
    if (failure_) std::rethrow_exception(failure_);
    return receive(nap_time, wait);
  }
  current_ = std::move(held_.front());
  held_.pop_front();
  current_.frame.message = current_.message;
  return current_.frame;
}

void Lookahead::keep_alive() {
  if (!failure_) stream_.keep_alive();
}

std::optional<pgoutput::Frame> Lookahead::receive(Milliseconds nap_time, Milliseconds wait) {
  const std::optional<pgoutput::Frame> frame = stream_.next(nap_time, wait);
  if (frame) relations_.lookups().expire();
  return frame;
}

// Holds more of the frames that have arrived. Returns false if there are none.
bool Lookahead::hold_more() {
  constexpr std::size_t step_bytes = std::size_t{1} << 20U;
  std::size_t bytes = 0;
  try {
    while (bytes < step_bytes && !failure_) {
      const auto frame = receive(Milliseconds::zero(), Milliseconds::zero());
      if (!frame) break;
      held_.push_back({*frame, std::string(frame->message)});
      bytes += frame->message.size() + sizeof(Held);
    }
  } catch (const Error&) {
    // The transactions before it are still to be delivered.
    failure_ = std::current_exception();
  }
  return bytes > 0;
}

void Lookahead::look_up_tables_for(const pgoutput::Frame& frame) {
  held_.push_front({frame, std::string(frame.message), current_.is_fetched});
  if (held_.size() == 1) hold_more();
  look_up_held_tables();
}

void Lookahead::look_up_held_tables() {
  pgoutput::Parser parser;
  std::set<Oid> described;  // A partition is described too, but its rows come under its root.
  std::set<Oid> wanted;
  for (const Held& held : held_) {
    if (held.frame.is_keepalive) continue;
    const pgoutput::Message message = parser.parse(held.message);
    const auto* relation = std::get_if<pgoutput::Relation>(&message);
    if (relation != nullptr && relations_.captures(relation->name)) described.insert(relation->oid);
    const auto* row = std::get_if<pgoutput::RowChange>(&message);
    if (row != nullptr && (described.contains(row->relation) || relations_.needs_lookup(*row, parser)))
      wanted.insert(row->relation);
  }
  relations_.lookups().load(wanted);
}

bool Lookahead::has_values_for(const pgoutput::Frame& frame) {
  if (current_.is_fetched) return true;
  held_.push_front({frame, std::string(frame.message)});
  read_ahead();
  gaps_mark_ = streamed_.mark();
  return false;
}

void Lookahead::read_ahead() {
  constexpr std::size_t held_bytes_max = std::size_t{4} << 20U;
  std::size_t bytes = 0;
  std::set<Oid> reshaped;  // Their rows cannot be taken apart until their descriptions have been handed on.
  for (std::size_t i = 0; gaps_.size() < size_.rows() && bytes < held_bytes_max; ++i) {
    if (i == held_.size() && !hold_more()) return;
    bytes += held_[i].message.size() + sizeof(Held);
    if (held_[i].frame.is_keepalive) continue;
    const pgoutput::Message message = parser_.parse(held_[i].message);
    const auto* relation = std::get_if<pgoutput::Relation>(&message);
    if (relation != nullptr && !relations_.has(*relation)) reshaped.insert(relation->oid);
    if (const auto* begin = std::get_if<pgoutput::Begin>(&message)) streamed_.note(begin->xid);
    const auto* row = std::get_if<pgoutput::RowChange>(&message);
    if (row != nullptr && reshaped.contains(row->relation)) return;
    if (row != nullptr && relations_.needs_lookup(*row, parser_)) look_up_held_tables();
    if (auto gap = row ? relations_.find_gap(*row, parser_) : std::nullopt) {
      gaps_.push_back(std::move(*gap));
      gap_ends_.push_back(i + 1);
    }
  }
}

void Lookahead::Patience::note_wait() {
  const auto now = Clock::now();
  if (!waiting_since_) waiting_since_ = now;
  if (now - *waiting_since_ >= Milliseconds(1500)) spent_until_ = now + std::chrono::seconds(10);
}

// Returns false if it must be tried again later.
bool Lookahead::fetch() {
  if (server_.are_visible(gaps_mark_)) {
    if (!read_values()) return false;
  } else if (for_commits_.may_wait()) {
    for_commits_.note_wait();
    return false;
  } else {
    toast_.clear();
  }
  for_commits_.end_wait();
  for_locks_.end_wait();
  for (std::size_t i = 0; i < gap_ends_[gaps_.size() - 1]; ++i) held_[i].is_fetched = true;
  gaps_.clear();
  gap_ends_.clear();
  return true;
}

// Returns false while it waits for a lock. If the values take too much memory, it fetches fewer rows.
bool Lookahead::read_values() {
  for (;;) {
    const ToastReader::Outcome outcome = toast_.fetch(gaps_, size_.bytes_max(), for_locks_.may_wait());
    if (outcome == ToastReader::Outcome::locked) {
      for_locks_.note_wait();
      return false;
    }
    size_.learn(toast_.rows(), toast_.bytes());
    if (outcome == ToastReader::Outcome::done) return true;
    gaps_.resize(std::min(size_.rows(), gaps_.size() / 2));
  }
}

}  // namespace tailrace::postgres
