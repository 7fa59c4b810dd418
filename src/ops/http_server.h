#pragma once

#include "ops/observer.h"

namespace tailrace::ops {

// Serves the page, the probes, /status and /metrics for as long as it exists. Nothing that it serves changes
// anything.
class HttpServer {
 public:
  // Throws Failure if it cannot listen. The observer must outlive it.
  HttpServer(const Address& address, const Observer& observer);
  ~HttpServer();

 private:
  class Site;
  std::unique_ptr<Site> site_;
};

}  // namespace tailrace::ops
