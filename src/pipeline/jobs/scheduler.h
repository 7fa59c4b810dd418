#pragma once

#include <atomic>
#include <memory>

#include "pipeline/jobs/context.h"

namespace tailrace {

// Turns requests, changes in the database's catalog, and newly hidden columns into jobs. For one thread.
class Scheduler {
 public:
  Scheduler(JobContext& context, std::int64_t requests_read)
      : context_(context), requests_read_(requests_read) {}

  // Until it is stopped, or throws.
  void run();

  // Whether the requests that were waiting at the start, and all that is hidden so far, are jobs by now. Any
  // thread may call.
  bool has_begun() const {
    return has_begun_ && hiding_revision_ == context_.router.hidden().hiding_revision();
  }

 private:
  void take_requests();
  void look_at_tables();
  void order_scrubs();

  JobContext& context_;
  std::int64_t requests_read_;
  std::unique_ptr<TopicStore> topics_;
  std::unique_ptr<TableWatch> watch_;
  Findings withheld_;
  FindingLog withheld_reported_{Findings()};
  std::optional<std::vector<TableName>> unscrubbed_;  // Nothing if it has to be worked out again.
  std::atomic<std::uint64_t> hiding_revision_{0};
  std::atomic<bool> has_begun_{false};
};

}  // namespace tailrace
