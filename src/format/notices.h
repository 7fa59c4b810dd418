#pragma once

#include <map>

#include "format/notice_writer.h"

namespace tailrace::format {

// The records of the transaction topic. For one thread.
class TransactionWriter {
 public:
  TransactionWriter(const Context& context, const Destination& to);

  void begin(Batch& batch, std::string_view id, std::int64_t time_us);
  // `events` counts them by table.
  void end(Batch& batch, std::string_view id, std::int64_t time_us,
           const std::map<std::string, std::int64_t>& events);

 private:
  NoticeWriter writer_;
};

// The records of the heartbeat topic. For one thread.
class HeartbeatWriter {
 public:
  HeartbeatWriter(const Context& context, const Destination& to);

  // All that was committed up to `source_time_us` comes before it.
  void beat(Batch& batch, std::int64_t source_time_us);

 private:
  const Context& context_;
  NoticeWriter writer_;
};

}  // namespace tailrace::format
