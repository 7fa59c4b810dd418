#pragma once

#include <httplib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <semaphore>

namespace tailrace::ops {

// Serves a fixed number of connections at a time, at a low priority. The library's own pool accepts without
// limit, so clients could take the file descriptors that the pipeline needs; here they wait in the kernel.
class ConnectionPool final : public httplib::TaskQueue {
 public:
  static constexpr std::ptrdiff_t connections_max = 32;

  // Later releases of the library want a result.
  using Accepted = decltype(std::declval<httplib::TaskQueue&>().enqueue({}));

  Accepted enqueue(std::function<void()> serve) override {
    vacancies_.acquire();
    // NOLINTNEXTLINE(readability-avoid-return-with-void-value): it is void only in some releases.
    return threads_.enqueue([this, serve = std::move(serve)] {
      constexpr int niceness = 10;
      setpriority(PRIO_PROCESS, gettid(), niceness);
      serve();
      vacancies_.release();
    });
  }

  void shutdown() override { threads_.shutdown(); }

 private:
  std::counting_semaphore<connections_max> vacancies_{connections_max};
  httplib::ThreadPool threads_{connections_max};
};

}  // namespace tailrace::ops
