#include "ops/http_server.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>

#include "base/log.h"
#include "base/text.h"
#include "ops/connection_pool.h"
#include "ops/metrics.h"
#include "ops/status_json.h"

namespace tailrace::ops {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::string_view page_html =
#include <page.html.inc>
    ;
constexpr std::string_view page_css =
#include <page.css.inc>
    ;
constexpr std::string_view page_js =
#include <page.js.inc>
    ;

constexpr const char* plain_text = "text/plain; charset=utf-8";

void answer_probe(const Verdict& verdict, Response& response) {
  response.status = verdict.is_good ? 200 : 503;
  const std::string fix = verdict.fix.empty() ? "" : "fix: " + printable(verdict.fix) + '\n';
  response.set_content(printable(verdict.reason) + '\n' + fix, plain_text);
}

// The library does not say which sockets it has accepted.
void sever_connections_on(int port) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    const int descriptor = std::stoi(entry.path().filename());
    sockaddr_in6 local{};  // IPv4's port is in the same place.
    socklen_t size = sizeof local;
    if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&local), &size) != 0) continue;
    const bool has_port = local.sin6_family == AF_INET || local.sin6_family == AF_INET6;
    if (has_port && ntohs(local.sin6_port) == port) shutdown(descriptor, SHUT_RDWR);
  }
}

}  // namespace

// Renders a sample once, however many ask for it.
class Rendering {
 public:
  explicit Rendering(std::string (*render)(const Sample&)) : render_(render) {}

  std::string of(const std::shared_ptr<const Sample>& sample) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(sample_, sample) != sample) text_ = render_(*sample);
    return text_;
  }

 private:
  std::string (*render_)(const Sample&);
  std::mutex mutex_;
  std::shared_ptr<const Sample> sample_;
  std::string text_;
};

class HttpServer::Site {
 public:
  Site(const Address& address, const Observer& observer) : port_(address.port), observer_(observer) {
    set_limits();
    add_routes();
    errno = 0;
    if (!server_.bind_to_port(address.host, address.port)) {
      throw Failure(fmt::format("cannot listen on port {} of {}: {}", address.port, address.host,
                                errno == 0 ? "no such host" : system_message(errno)),
                    "set http.listen to an address of this machine, with a port that is free");
    }
    thread_ = std::jthread([this] {
      server_.listen_after_bind();
      has_ended_ = true;
    });
    while (!server_.is_running() && !has_ended_)
      std::this_thread::yield();  // Until then it cannot be stopped.
    log::info("serving the page, probes and metrics on port {} of {}", address.port, address.host);
  }

  // A client that sends its request slowly would keep its thread, and so the process, for as long as it
  // likes.
  void close() {
    stop_.request_stop();
    server_.stop();
    const auto deadline = Clock::now() + std::chrono::seconds(1);
    for (; !has_ended_; std::this_thread::sleep_for(Milliseconds(2))) {
      if (Clock::now() >= deadline) sever_connections_on(port_);
    }
  }

 private:
  void set_limits() {
    server_.new_task_queue = [] { return new ConnectionPool; };
    // The library's default lets two processes share a port, and each get some of the probes.
    server_.set_socket_options([](socket_t socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
    server_.set_keep_alive_max_count(1);
    server_.set_keep_alive_timeout(1);
    server_.set_read_timeout(1);
    server_.set_write_timeout(2);
    server_.set_payload_max_length(0);
    server_.set_pre_routing_handler([this](const Request& request, Response& response) {
      using Routing = httplib::Server::HandlerResponse;
      const bool reads = request.method == "GET" || request.method == "HEAD";
      if (reads && !stop_.stop_requested()) return Routing::Unhandled;
      response.status = reads ? 503 : 405;
      response.set_header("Allow", "GET, HEAD");
      return Routing::Handled;
    });
    server_.set_default_headers(
        {{"Cache-Control", "no-store"},
         {"X-Content-Type-Options", "nosniff"},
         {"Content-Security-Policy",
          "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:"}});
  }

  void add_routes() {
    add_file("/", page_html, "text/html; charset=utf-8");
    add_file(R"(/page\.css)", page_css, "text/css; charset=utf-8");
    add_file(R"(/page\.js)", page_js, "text/javascript; charset=utf-8");
    add_rendering("/status", status_, "application/json");
    add_rendering("/metrics", metrics_, "text/plain; version=0.0.4; charset=utf-8");
    server_.Get("/healthz",
                [this](const Request&, Response& out) { answer_probe(observer_.latest()->health, out); });
    server_.Get("/readyz",
                [this](const Request&, Response& out) { answer_probe(observer_.latest()->readiness, out); });
    server_.Get("/events", [this](const Request&, Response& out) { stream_events(out); });
  }

  void add_file(const char* pattern, std::string_view text, const char* type) {
    server_.Get(pattern, [text, type](const Request&, Response& out) {
      out.set_content(text.data(), text.size(), type);
    });
  }

  void add_rendering(const char* pattern, Rendering& rendering, const char* type) {
    server_.Get(pattern, [this, &rendering, type](const Request&, Response& out) {
      out.set_content(rendering.of(observer_.latest()), type);
    });
  }

  // A stream keeps its thread. Past the limit a client gets one event, and its browser comes back for the
  // next.
  void stream_events(Response& response) {
    constexpr int streams_max = ConnectionPool::connections_max / 4;
    const bool stays = ++streams_ <= streams_max;
    const auto send = [this, stays, sample = std::shared_ptr<const Sample>()](
                          std::size_t, httplib::DataSink& sink) mutable {
      sample = observer_.next(sample, stop_.get_token());
      if (!sample) return false;
      const std::string event = "retry: 1000\ndata: " + page_.of(sample) + "\n\n";
      if (!sink.write(event.data(), event.size())) return false;
      if (!stays) sink.done();
      return true;
    };
    response.set_header("X-Accel-Buffering", "no");
    response.set_chunked_content_provider("text/event-stream", send, [this](bool) { --streams_; });
  }

  int port_;
  const Observer& observer_;
  Rendering status_{status_json};
  Rendering metrics_{metrics_text};
  Rendering page_{page_json};
  std::atomic<int> streams_{0};
  std::atomic<bool> has_ended_{false};
  std::stop_source stop_;
  httplib::Server server_;
  std::jthread thread_;
};

HttpServer::HttpServer(const Address& address, const Observer& observer)
    : site_(std::make_unique<Site>(address, observer)) {}

HttpServer::~HttpServer() {
  site_->close();
}

}  // namespace tailrace::ops
