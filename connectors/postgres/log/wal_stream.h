#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "postgres/client/connection.h"
#include "postgres/log/log_server.h"

namespace tailrace::postgres {

// The frames of a real server.
class WalStream final : public FrameStream {
 public:
  // Has the server send the transactions that commit at or after `from`.
  WalStream(std::unique_ptr<Connection> connection, const std::string& slot,
            const std::vector<std::string>& publications, Lsn from);
  ~WalStream() override;

  std::optional<pgoutput::Frame> next(Milliseconds nap_time, Milliseconds wait) override;
  void confirm(Lsn flushed) override { flushed_ = std::max(flushed_, flushed); }
  void keep_alive() override;
  void wake() override;

 private:
  std::optional<pgoutput::Frame> take();
  void send_status(bool request_reply);

  std::unique_ptr<Connection> connection_;
  Descriptor wake_event_;
  Lsn received_;
  Lsn flushed_;
  Lsn flushed_sent_;
  Clock::time_point sent_at_ = Clock::now();
  Clock::time_point ask_at_ = sent_at_;
};

}  // namespace tailrace::postgres
