#pragma once

#include <memory>
#include <optional>
#include <string>

#include "postgres/client/connection.h"
#include "postgres/protocol/pgoutput.h"

namespace tailrace::postgres {

// A replication connection that is streaming: frames come in, and status updates go out.
class WalStream {
 public:
  // Starts to send the transactions that commit at or after `from`.
  WalStream(std::unique_ptr<Connection> connection, const std::string& slot, const std::string& publication,
            Lsn from);
  WalStream(const WalStream&) = delete;
  WalStream& operator=(const WalStream&) = delete;
  ~WalStream();

  // The frame lasts until the next call. For the first `nap_time` of the wait it sleeps in short steps: a
  // reader that the socket wakes for every message costs both sides several times the CPU.
  std::optional<pgoutput::Frame> next(Milliseconds nap_time, Milliseconds wait);

  // The server may forget the log before this point.
  void confirm(Lsn flushed) { flushed_ = std::max(flushed_, flushed); }

  // Sends a status update if one is due.
  void keep_alive();

 private:
  std::optional<pgoutput::Frame> take();
  void send_status(bool request_reply);

  std::unique_ptr<Connection> connection_;
  Lsn received_;
  Lsn flushed_;
  Lsn flushed_sent_;
  Clock::time_point sent_at_ = Clock::now();
  Clock::time_point asked_at_ = sent_at_;
};

}  // namespace tailrace::postgres
