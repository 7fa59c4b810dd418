#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include "model/buffer.h"
#include "mysql/client/connection.h"
#include "mysql/log/log_server.h"

namespace tailrace::mysql {

// Asks for the log on a connection of its own. The client library can only wait for a whole packet, so a
// thread does that, and keeps at most a mebibyte and one event ahead.
class SocketDump final : public Dump {
 public:
  // `server_id` is as for request_dump().
  SocketDump(const Connection& sibling, const LogPosition& from, std::uint32_t server_id,
             const std::stop_token& stop);
  ~SocketDump() override;

  std::optional<std::string_view> next(Clock::time_point deadline) override;
  bool ended() const override { return ended_; }

 private:
  void receive(const std::stop_token& closing);
  bool refill(Clock::time_point deadline);

  const bool follows_;
  const std::unique_ptr<Connection> connection_;
  Buffer taken_;  // Events, each behind its size.
  std::string_view unread_;
  bool ended_ = false;

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable_any emptied_;
  Buffer received_;
  bool receiver_done_ = false;
  std::exception_ptr failure_;

  std::jthread receiver_;
};

}  // namespace tailrace::mysql
