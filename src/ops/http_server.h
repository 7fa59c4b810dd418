#pragma once

#include "ops/observer.h"

namespace tailrace::ops {

// Serves the pages, the probes, /status and /metrics of a process's pipelines for as long as it exists.
// Nothing that it serves changes anything.
class HttpServer {
 public:
  // What the top-level paths describe. Each pipeline also has its own, under /pipelines/NAME/.
  enum class Layout : std::uint8_t {
    single,  // The only pipeline.
    list,    // All pipelines, however many there are.
  };

  // Throws Failure if it cannot listen.
  HttpServer(const Address& address, Layout layout);
  ~HttpServer();

  // Serves these pipelines, whose names must differ, in place of the earlier ones. Any thread may call. Once
  // it returns, the server neither holds nor uses an earlier observer.
  void show(std::vector<std::shared_ptr<const Observer>> observers);

 private:
  class Site;
  std::unique_ptr<Site> site_;
};

}  // namespace tailrace::ops
