#pragma once

#include <atomic>
#include <memory>

#include "pipeline/upkeep/context.h"

namespace tailrace {

// Turns requests, and changes in the database's catalog, into jobs. For one thread.
class Steward {
 public:
  Steward(UpkeepContext& context, std::int64_t requests_read)
      : context_(context), requests_read_(requests_read) {}

  // Until it is stopped, or throws.
  void run();

  // Whether the requests that were waiting at the start are jobs by now. Any thread may call.
  bool has_begun() const { return has_begun_; }

 private:
  void take_requests();
  void look_at_tables();

  UpkeepContext& context_;
  std::int64_t requests_read_;
  std::unique_ptr<TopicStore> topics_;
  std::unique_ptr<TableWatch> watch_;
  std::atomic<bool> has_begun_{false};
};

}  // namespace tailrace
