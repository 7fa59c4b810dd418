#pragma once

#include <map>
#include <string>

#include "base/log.h"
#include "base/thread.h"

namespace tailrace {

// The calling thread's pipeline has one `T`, for as long as the process runs. It is for what must outlive
// each attempt and each reload. Any thread may call, and `T` needs its own lock.
template <typename T>
T& of_this_pipeline() {
  static Mutex mutex;
  static std::map<std::string, T> by_name;
  const Lock lock(mutex);
  return by_name[log::PipelineScope::current()];
}

}  // namespace tailrace
