#pragma once

#include <deque>
#include <map>

#include "base/thread.h"
#include "ops/http_listener.h"
#include "ops/sample.h"

namespace tailrace::ops {

// Turns samples into documents on demand, and only once however many clients ask. With many tables that
// takes long, so it has a thread of its own, and no probe waits for it. Any thread may call.
class Renderer {
 public:
  using Render = std::string (*)(const Samples&);

  Renderer();

  // Returns a response's body, which is of these samples or of later ones. `path` names the document.
  std::function<SharedText()> body(const std::string& path, Render render, Samples samples);

 private:
  // The renderer's mutex guards all of it.
  struct Document {
    Render render = nullptr;
    Samples samples;
    Clock::time_point asked_at;
    bool is_queued = true;
    SharedText text;
  };

  void run(const std::stop_token& stop);

  Mutex mutex_;
  ConditionVariable asked_;
  std::map<std::string, std::shared_ptr<Document>> latest_ GUARDED_BY(mutex_);  // By path.
  std::deque<std::shared_ptr<Document>> queue_ GUARDED_BY(mutex_);

  Thread thread_;
};

}  // namespace tailrace::ops
