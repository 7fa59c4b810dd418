#include "ops/http_server.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "ops/http_listener.h"
#include "ops/metrics.h"
#include "ops/page_files.h"
#include "ops/renderer.h"
#include "ops/status_json.h"

namespace tailrace::ops {
namespace {

constexpr std::string_view status_ok = "200 OK";
constexpr std::string_view plain_text = "text/plain; charset=utf-8";
constexpr std::string_view json_type = "application/json";
constexpr std::string_view metrics_type = "text/plain; version=0.0.4; charset=utf-8";

HttpResponse text_response(std::string_view status, std::string_view type, std::string_view text) {
  return {status, type, [body = std::make_shared<const std::string>(text)] { return body; }};
}

HttpResponse not_found() {
  return text_response("404 Not Found", plain_text, "");
}

// A page works only at its own address, which ends in a slash.
HttpResponse file_response(std::string_view name, std::string_view page) {
  if (name.ends_with(".html")) return not_found();
  const std::optional<PageFile> file = find_page_file(name.empty() ? page : name);
  return file ? text_response(status_ok, file->content_type, file->text) : not_found();
}

HttpResponse probe_response(const ProbeResult& result) {
  const std::string fix = result.fix.empty() ? "" : "fix: " + printable(result.fix) + '\n';
  return text_response(result.ok ? status_ok : "503 Service Unavailable", plain_text,
                       printable(result.reason) + '\n' + fix);
}

// If the listener ends a stream early, a browser comes back after `retry`.
std::string event_text(const Sample& sample) {
  return "retry: 1000\ndata: " + event_json(sample) + "\n\n";
}

template <std::string (*Render)(const Sample&)>
std::string of_one(const Samples& samples) {
  return Render(*samples.front());
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto byte = text.starts_with('%') && text.size() >= 3 ? from_hex(text.substr(1, 2)) : std::nullopt;
    decoded += byte ? byte->front() : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return decoded;
}

}  // namespace

class HttpServer::Site {
 public:
  Site(const Address& address, Layout layout)
      : layout_(layout), listener_(address, [this](std::string_view path) { return answer(path); }) {
    log::info("serving the page, probes and metrics on port {} of {}", address.port, address.host);
  }

  void show(std::vector<std::shared_ptr<const Observer>> observers) {
    // The earlier ones go with the argument, after the lock: an observer's end waits for its threads.
    const Lock lock(mutex_);
    observers_.swap(observers);
  }

 private:
  // In the order of their names.
  Samples all_samples() {
    Samples samples;
    {
      const Lock lock(mutex_);
      for (const auto& observer : observers_) samples.push_back(observer->latest());
    }
    std::ranges::sort(samples, {}, &Sample::name);
    return samples;
  }

  // Null if there is no such pipeline.
  std::shared_ptr<const Sample> sample_of(const std::string& name) {
    const Samples samples = all_samples();
    const auto found = std::ranges::find(samples, name, &Sample::name);
    return found == samples.end() ? nullptr : *found;
  }

  HttpResponse answer(std::string_view path) {
    constexpr std::string_view prefix = "/pipelines/";
    if (path.starts_with(prefix)) return answer_by_name(path.substr(prefix.size()));
    if (!path.starts_with('/')) return not_found();
    const Samples samples = all_samples();
    if (layout_ == Layout::list) return answer_for_all(samples, path.substr(1));
    if (samples.empty()) return probe_response({path == "/healthz", "starting"});
    return answer_for_one(samples.front(), path.substr(1));
  }

  HttpResponse answer_by_name(std::string_view path) {
    const std::size_t name_end = path.find('/');
    const std::shared_ptr<const Sample> sample = sample_of(percent_decoded(path.substr(0, name_end)));
    if (!sample) return not_found();
    if (name_end != std::string_view::npos) return answer_for_one(sample, path.substr(name_end + 1));
    // The page's links are relative, so that a proxy may serve it under any path. They need the last slash.
    HttpResponse response = text_response("308 Permanent Redirect", plain_text, "");
    response.location = "./" + printable(path) + '/';
    return response;
  }

  HttpResponse answer_for_all(const Samples& samples, std::string_view file) {
    const auto document = [&](std::string_view type, Renderer::Render render) {
      return HttpResponse{status_ok, type, renderer_.body(std::string(file), render, samples)};
    };
    if (file == "healthz") return probe_response(check_process_health(samples));
    if (file == "readyz") return probe_response(check_process_readiness(samples));
    if (file == "status") return document(json_type, list_json);
    if (file == "metrics") return document(metrics_type, list_metrics_text);
    return file_response(file, "list.html");
  }

  HttpResponse answer_for_one(const std::shared_ptr<const Sample>& sample, std::string_view file) {
    const auto document = [&](std::string_view type, Renderer::Render render) {
      const std::string path = sample->name + '/' + std::string(file);
      return HttpResponse{status_ok, type, renderer_.body(path, render, {sample})};
    };
    if (file == "healthz") return probe_response(sample->health);
    if (file == "readyz") return probe_response(sample->readiness);
    if (file == "status") return document(json_type, of_one<status_json>);
    if (file == "page.json") return document(json_type, of_one<page_json>);
    if (file == "metrics")
      return document(metrics_type, layout_ == Layout::list ? list_metrics_text : of_one<metrics_text>);
    if (file == "events") return {status_ok, "text/event-stream", events_of(sample->name), true};
    return file_response(file, "page.html");
  }

  // A body with one part for each new sample.
  std::function<SharedText()> events_of(const std::string& name) {
    return [this, name, last = Clock::time_point(), part = std::function<SharedText()>()]() mutable {
      if (!part) {
        const std::shared_ptr<const Sample> sample = sample_of(name);
        if (!sample || sample->metrics.taken_at == last) return SharedText();
        last = sample->metrics.taken_at;
        part = renderer_.body(name + "/events", of_one<event_text>, {sample});
      }
      SharedText text = part();
      if (text) part = nullptr;
      return text;
    };
  }

  Layout layout_;
  Mutex mutex_;
  std::vector<std::shared_ptr<const Observer>> observers_ GUARDED_BY(mutex_);
  Renderer renderer_;
  HttpListener listener_;
};

HttpServer::HttpServer(const Address& address, Layout layout)
    : site_(std::make_unique<Site>(address, layout)) {}

HttpServer::~HttpServer() = default;

void HttpServer::show(std::vector<std::shared_ptr<const Observer>> observers) {
  site_->show(std::move(observers));
}

}  // namespace tailrace::ops
