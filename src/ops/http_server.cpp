#include "ops/http_server.h"

#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "ops/http_listener.h"
#include "ops/metrics.h"
#include "ops/status_json.h"

namespace tailrace::ops {
namespace {

constexpr std::string_view page_html =
#include <page.html.inc>
    ;
constexpr std::string_view page_css =
#include <page.css.inc>
    ;
constexpr std::string_view page_js =
#include <page.js.inc>
    ;

constexpr std::string_view status_ok = "200 OK";
constexpr std::string_view plain_text = "text/plain; charset=utf-8";

HttpResponse text_response(std::string_view status, std::string_view type, std::string_view text) {
  return {status, type, [body = std::make_shared<const std::string>(text)] { return body; }};
}

HttpResponse probe_response(const ProbeResult& result) {
  const std::string fix = result.fix.empty() ? "" : "fix: " + printable(result.fix) + '\n';
  return text_response(result.ok ? status_ok : "503 Service Unavailable", plain_text,
                       printable(result.reason) + '\n' + fix);
}

// If the listener ends a stream early, the browser comes back after `retry`.
std::string page_event(const Sample& sample) {
  return "retry: 1000\ndata: " + page_json(sample) + "\n\n";
}

}  // namespace

// Renders the latest sample on demand, and only once however many clients ask. With many tables that takes
// long, so it has a thread of its own, and no probe waits for it.
class Renderer {
 public:
  Renderer(const Observer& observer, std::string (*render)(const Sample&))
      : observer_(observer),
        render_(render),
        thread_("renderer", [this](const std::stop_token& stop) { run(stop); }) {}

  // Makes a response's body. Its first text is of the current sample or a later one, and each further text
  // of a later sample than the one before.
  std::function<SharedText()> body() {
    return [this, wanted = observer_.latest()->metrics.taken_at]() mutable -> SharedText {
      const Clock::time_point latest = observer_.latest()->metrics.taken_at;
      const Lock lock(mutex_);
      if (rendered_ >= wanted) {
        wanted = rendered_ + Clock::duration(1);
        return text_;
      }
      if (latest >= wanted) {
        wanted_ = std::max(wanted_, wanted);
        asked_.notify_all();
      }
      return nullptr;
    };
  }

 private:
  void run(const std::stop_token& stop) {
    lower_thread_priority();
    while (await_request(stop)) {
      const std::shared_ptr<const Sample> sample = observer_.latest();
      SharedText text;
      try {
        text = std::make_shared<const std::string>(render_(*sample));
      } catch (const std::exception& error) {
        log::warning("cannot answer an HTTP request: {}", error.what());
      }
      const Lock lock(mutex_);
      text_ = std::move(text);
      rendered_ = sample->metrics.taken_at;
    }
  }

  bool await_request(const std::stop_token& stop) {
    const Lock lock(mutex_);
    return asked_.wait(mutex_, [this]() REQUIRES(mutex_) { return wanted_ > rendered_; }, stop);
  }

  const Observer& observer_;
  std::string (*render_)(const Sample&);

  Mutex mutex_;
  ConditionVariable asked_;
  Clock::time_point wanted_ GUARDED_BY(mutex_);    // A client waits for a sample at least this new.
  Clock::time_point rendered_ GUARDED_BY(mutex_);  // When the sample in `text_` was taken.
  SharedText text_ GUARDED_BY(mutex_);

  Thread thread_;
};

class HttpServer::Site {
 public:
  Site(const Address& address, const Observer& observer)
      : observer_(observer), listener_(address, [this](std::string_view path) { return answer(path); }) {
    log::info("serving the page, probes and metrics on port {} of {}", address.port, address.host);
  }

 private:
  HttpResponse answer(std::string_view path) {
    if (path == "/healthz") return probe_response(observer_.latest()->health);
    if (path == "/readyz") return probe_response(observer_.latest()->readiness);
    if (path == "/") return text_response(status_ok, "text/html; charset=utf-8", page_html);
    if (path == "/page.css") return text_response(status_ok, "text/css; charset=utf-8", page_css);
    if (path == "/page.js") return text_response(status_ok, "text/javascript; charset=utf-8", page_js);
    if (path == "/status") return {status_ok, "application/json", status_.body()};
    if (path == "/metrics") return {status_ok, "text/plain; version=0.0.4; charset=utf-8", metrics_.body()};
    if (path == "/events") return {status_ok, "text/event-stream", events_.body(), true};
    return text_response("404 Not Found", plain_text, "");
  }

  const Observer& observer_;
  Renderer status_{observer_, status_json};
  Renderer metrics_{observer_, metrics_text};
  Renderer events_{observer_, page_event};
  HttpListener listener_;
};

HttpServer::HttpServer(const Address& address, const Observer& observer)
    : site_(std::make_unique<Site>(address, observer)) {}

HttpServer::~HttpServer() = default;

}  // namespace tailrace::ops
