#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/interface.h"

namespace tailrace {

// A committed record, with all that a consumer sees of it. Anyone may have written it.
struct FeedRecord {
  struct Header {
    std::string_view name;
    std::optional<std::string_view> value;
  };

  std::string_view topic;
  int partition = 0;
  std::int64_t offset = 0;
  std::int64_t time_ms = 0;  // 0 if the sink keeps none.
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  std::vector<Header> headers;
};

// Follows a sink's committed records. It changes nothing in the sink, and disturbs no writer. For one thread.
class RecordFeed : public Interface {
 public:
  // It is asked again from time to time about each topic that it has turned down.
  using TopicChoice = std::function<bool(const std::string& topic)>;

  // Call it once. The feed then has every record that is committed from now on, and with `from_start` the
  // earlier ones too. A sink that keeps all topics in one log gives them all, and does not ask `wants`.
  virtual void follow(TopicChoice wants, bool from_start) = 0;

  // The next record, which lasts until the next call, or null if none comes within `wait`. Each partition's
  // records come in order. For a sink with no topics, null means that all committed records have been given.
  virtual const FeedRecord* next(Milliseconds wait) = 0;
};

}  // namespace tailrace
