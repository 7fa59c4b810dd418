#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/thread.h"
#include "config/settings.h"

namespace tailrace::ops {

// Shared, so that a large body is held once however many clients are reading it.
using SharedText = std::shared_ptr<const std::string>;

struct HttpResponse {
  std::string_view status;  // Such as "200 OK". This and the next must be literals.
  std::string_view content_type;
  // Gives the body, or null to be asked again soon. It must not block.
  std::function<SharedText()> body;
  // For a body that has no end: each time that a part has been sent, `body` is asked for the next.
  bool is_stream = false;
  std::string location;  // Of a redirect.
};

// Answers GET and HEAD, one request a connection, from one thread that never waits for a client. It keeps
// few connections open, since the pipeline needs file descriptors too. At the limit, a new one displaces an
// old one.
class HttpListener {
 public:
  // Called on the listener's thread, with the path of a request. It must not block.
  using Handler = std::function<HttpResponse(std::string_view path)>;

  // Throws Failure if it cannot listen.
  HttpListener(const Address& address, Handler handler);
  ~HttpListener();

 private:
  class Connection;

  void run(const std::stop_token& stop);
  void accept_clients();
  void serve(Connection& connection);

  Handler handler_;
  Descriptor socket_;
  std::list<Connection> connections_;
  Thread thread_;
};

// Lowers the calling thread's priority, so that the pipeline's threads go first.
void lower_thread_priority();

}  // namespace tailrace::ops
