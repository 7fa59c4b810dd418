#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/thread.h"
#include "postgres/log/log_server.h"

namespace tailrace::postgres {

// A stream of two publications, of which the second can be read only from a later position. Transactions that
// commit before that position come from a stream of the first alone.
class WideningStream final : public FrameStream {
 public:
  using Open = std::function<std::unique_ptr<FrameStream>(const std::vector<std::string>& publications, Lsn)>;

  WideningStream(Open open, std::string first, Lsn from, std::string second, Lsn second_from);

  std::optional<pgoutput::Frame> next(Milliseconds nap_time, Milliseconds wait) override;
  void confirm(Lsn flushed) override;
  void keep_alive() override;
  void wake() override;

 private:
  std::optional<pgoutput::Frame> receive(Milliseconds nap_time, Milliseconds wait);
  void replace_stream(std::unique_ptr<FrameStream> stream);
  bool is_past_start_of_second(const pgoutput::Frame& frame);

  const Open open_;
  const std::string first_;
  const std::string second_;
  const Lsn second_from_;
  bool has_second_;
  bool in_transaction_ = false;
  pgoutput::Parser parser_;
  Mutex mutex_;  // Only the reader replaces `stream_`, so other threads alone need this to use it.
  std::unique_ptr<FrameStream> stream_;  // Null while the second is being opened, and if that has failed.
};

}  // namespace tailrace::postgres
