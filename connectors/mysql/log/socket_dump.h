#pragma once

#include <exception>
#include "base/thread.h"
#include "model/buffer.h"
#include "mysql/client/connection.h"
#include "mysql/log/log_server.h"

namespace tailrace::mysql {

// Reads the binlog over a connection of its own. libmariadb cannot return before it has a whole packet, so a
// second thread receives the events. That thread runs ahead by at most 1 MiB and one event. A large event is
// not copied: the thread lends it, and waits until the reader is done with it.
class SocketDump final : public Dump {
 public:
  // `server_id` is as for request_dump().
  SocketDump(const Connection& sibling, const LogPosition& from, std::uint32_t server_id,
             const std::stop_token& stop);
  ~SocketDump() override;

  std::optional<std::string_view> next(Clock::time_point deadline) override;
  bool ended() const override { return ended_; }
  void wake() override;

 private:
  void receive(const std::stop_token& closing);
  // Returns whether to wake the reader. Waking it for each event would cost more than receiving the event.
  bool store(std::string_view event, const std::stop_token& closing);
  void lend(std::string_view event, const std::stop_token& closing);
  // Swaps the two buffers, or borrows a large event. Returns false if no event has come by the deadline.
  bool refill(Clock::time_point deadline);

  const bool follows_;
  const std::unique_ptr<Connection> connection_;
  Buffer taken_;  // The reader's buffer. In both buffers, each event follows its size.
  std::string_view unread_;
  bool ended_ = false;
  bool is_borrowed_ = false;  // `unread_` is the one event that is lent.

  Mutex mutex_;
  ConditionVariable arrived_;
  ConditionVariable emptied_;
  Buffer received_ GUARDED_BY(mutex_);
  std::string_view lent_ GUARDED_BY(mutex_);  // It comes after those in `received_`.
  bool receiver_done_ GUARDED_BY(mutex_) = false;
  bool is_woken_ GUARDED_BY(mutex_) = false;
  std::exception_ptr failure_ GUARDED_BY(mutex_);

  Thread receiver_;
};

}  // namespace tailrace::mysql
