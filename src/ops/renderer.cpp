#include "ops/renderer.h"

#include "base/log.h"

namespace tailrace::ops {

Renderer::Renderer() : thread_("renderer", [this](const std::stop_token& stop) { run(stop); }) {}

std::function<SharedText()> Renderer::body(const std::string& path, Render render, Samples samples) {
  constexpr std::chrono::seconds kept_time{2};  // By then there are newer samples.
  const Clock::time_point now = Clock::now();
  const Lock lock(mutex_);
  std::erase_if(latest_, [&](const auto& entry) {
    return !entry.second->is_queued && now - entry.second->asked_at > kept_time;
  });
  std::shared_ptr<Document>& document = latest_[path];
  // A document that still waits for its turn takes the newer samples, so no path is in the queue twice.
  if (!document || (!document->is_queued && document->samples != samples)) {
    document = queue_.emplace_back(std::make_shared<Document>());
    asked_.notify_all();
  }
  document->render = render;
  document->samples = std::move(samples);
  document->asked_at = now;
  return [this, document] {
    const Lock reading(mutex_);
    return document->text;
  };
}

void Renderer::run(const std::stop_token& stop) {
  lower_thread_priority();
  while (!stop.stop_requested()) {
    std::shared_ptr<Document> document;
    Document order;
    {
      const Lock lock(mutex_);
      if (!asked_.wait(mutex_, [this]() REQUIRES(mutex_) { return !queue_.empty(); }, stop)) return;
      document = std::move(queue_.front());
      queue_.pop_front();
      document->is_queued = false;
      order = *document;
    }
    try {
      SharedText text = std::make_shared<const std::string>(order.render(order.samples));
      const Lock lock(mutex_);
      document->text = std::move(text);
    } catch (const std::exception& error) {
      log::warning("cannot answer an HTTP request: {}", error.what());
    }
  }
}

}  // namespace tailrace::ops
