#include "connector/liveness.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/beat.h"
#include "base/error.h"
#include "base/log.h"
#include "base/thread.h"
#include "state/stored_json.h"

namespace tailrace::liveness {
namespace {

struct Heartbeat {
  std::string instance;
  std::int64_t time_ms = 0;
  bool stopped = false;  // True in an instance's last heartbeat.
};

std::string encode_heartbeat(const Heartbeat& heartbeat) {
  constexpr int version = 1;
  const nlohmann::json json{{"version", version},
                            {"instance", heartbeat.instance},
                            {"time_ms", heartbeat.time_ms},
                            {"stopped", heartbeat.stopped}};
  return json.dump();
}

std::optional<Heartbeat> read_heartbeat(const Channel& channel, Channel::Reader& reader) {
  const std::optional<std::string> text = reader.read_newest();
  if (!text) return std::nullopt;
  try {
    const auto json = parse_stored_json(*text);
    std::string instance = json.at("instance");
    const std::int64_t time_ms = signed_at(json, "time_ms");
    const bool stopped = json.at("stopped");
    return Heartbeat{std::move(instance), time_ms, stopped};
  } catch (const nlohmann::json::exception&) {
    throw Failure(fmt::format("the last heartbeat in {} cannot be read", channel.description()),
                  "let only tailrace write there, and use the release that runs the pipeline");
  }
}

class HeartbeatSender final : public Presence {
 public:
  HeartbeatSender(Channel& channel, std::string instance, const std::stop_token& stop)
      : channel_(channel), instance_(std::move(instance)) {
    connect(stop);
    thread_ = Thread("liveness", [this](const std::stop_token& ended) { run(ended); });
  }

  void hand_over() override { is_handed_over_ = true; }

 private:
  static constexpr Milliseconds write_timeout = heartbeat_interval * 2;

  std::string heartbeat(bool stopped) const { return encode_heartbeat({instance_, wall_time_ms(), stopped}); }

  // Replaces the writer once a new one has stored a heartbeat.
  void connect(const std::stop_token& stop) {
    std::unique_ptr<Channel::Writer> writer = channel_.open_writer(stop);
    writer->write(heartbeat(false), write_timeout, stop);
    writer_ = std::move(writer);
  }

  void run(const std::stop_token& ended) {
    try {
      for (Milliseconds pause = until_next_beat(heartbeat_interval); sleep_for(pause, ended);) {
        const auto begun = Clock::now();
        const Milliseconds interval = try_to_send(ended) ? heartbeat_interval : heartbeat_interval / 2;
        pause = Clock::now() - begun < interval ? until_next_beat(interval) : Milliseconds(1);
      }
    } catch (const Interrupted&) {
      log::debug("a heartbeat was cut short by the stop");
    }
    if (!is_handed_over_) send_last();
  }

  // After a failure it opens a new writer, because only that reads replaced certificates.
  bool try_to_send(const std::stop_token& ended) {
    try {
      if (has_failed_) {
        connect(ended);
      } else {
        writer_->write(heartbeat(false), write_timeout, ended);
      }
      has_failed_ = false;
      reported_.clear();
    } catch (const Error& error) {
      has_failed_ = true;
      // The pipeline meets an outage too, and reports it.
      if (error.kind() != ErrorKind::outage && std::exchange(reported_, error.what()) != error.what())
        log::error("this instance cannot show that it is live: {}; fix: {}", reported_, error.fix());
    }
    return !has_failed_;
  }

  // Lets a standby take over at once. If it fails, the standby waits for the silence instead.
  void send_last() {
    constexpr Milliseconds timeout{500};
    try {
      writer_->write(heartbeat(true), timeout, {});
    } catch (const Error& error) {
      log::debug("the last heartbeat was not stored: {}", error.what());
    }
  }

  Channel& channel_;
  const std::string instance_;
  std::unique_ptr<Channel::Writer> writer_;
  bool has_failed_ = false;
  std::string reported_;  // The last error that was logged, so that it is not repeated.
  std::atomic<bool> is_handed_over_{false};
  Thread thread_;
};

// Follows the heartbeats of a pipeline, and measures the silence between them.
class HeartbeatListener {
 public:
  enum class Heard : std::uint8_t { nothing, live_instance, vacancy };

  HeartbeatListener(Channel& channel, std::stop_token stop)
      : channel_(channel), stop_(std::move(stop)), reader_(channel.open_reader(stop_)) {}

  // Call it once, before listen(). True if the pipeline has never run, or its owner has stopped.
  bool is_vacant_at_start() {
    if (!channel_.owner(stop_)) return true;
    // A running instance takes up to this long to find the channel missing, and to make it again.
    if (!reader_) silence_ = -(stopped_after + heartbeat_interval);
    const std::optional<Heartbeat> last = read();
    return last && is_owners_last(*last);
  }

  // Waits a moment, and tells what came.
  Heard listen() {
    constexpr Milliseconds pause{200};
    // If a turn takes longer, this process was frozen or cut off, and could not have heard a heartbeat.
    constexpr Clock::duration counted_max = Milliseconds(1500);
    const auto begun = Clock::now();
    sleep_for(pause, stop_);
    check_stop(stop_);
    const std::optional<Heartbeat> heartbeat = read();
    if (!heartbeat) {
      silence_ += std::min(Clock::now() - begun, counted_max);
      return Heard::nothing;
    }
    silence_ = {};
    if (!heartbeat->stopped) return Heard::live_instance;
    return is_owners_last(*heartbeat) ? Heard::vacancy : Heard::nothing;
  }

  // The time since the last heartbeat, or since one could first be expected.
  Clock::duration silence() const { return silence_; }

 private:
  std::optional<Heartbeat> read() {
    if (!reader_) reader_ = channel_.open_reader(stop_);
    return reader_ ? read_heartbeat(channel_, *reader_) : std::nullopt;
  }

  // An instance that was replaced also says that it stopped, while its successor runs on.
  bool is_owners_last(const Heartbeat& heartbeat) {
    return heartbeat.stopped && heartbeat.instance == channel_.owner(stop_);
  }

  Channel& channel_;
  std::stop_token stop_;
  std::unique_ptr<Channel::Reader> reader_;
  Clock::duration silence_{};
};

}  // namespace

std::unique_ptr<Presence> announce(Channel& channel, const std::string& instance,
                                   const std::stop_token& stop) {
  return std::make_unique<HeartbeatSender>(channel, instance, stop);
}

bool is_live(Channel& channel, const std::stop_token& stop) {
  using enum HeartbeatListener::Heard;
  HeartbeatListener listener(channel, stop);
  if (listener.is_vacant_at_start()) return false;
  while (listener.silence() < stopped_after) {
    if (const auto heard = listener.listen(); heard != nothing) return heard == live_instance;
  }
  return false;
}

bool seems_live(Channel& channel, const std::stop_token& stop) {
  const std::unique_ptr<Channel::Reader> reader = channel.open_reader(stop);
  if (!reader) return is_live(channel, stop);
  const std::optional<Heartbeat> last = read_heartbeat(channel, *reader);
  return last && !last->stopped && last->time_ms > wall_time_ms() - stopped_after.count();
}

void await_vacancy(Channel& channel, const std::function<void()>& on_wait, const std::stop_token& stop) {
  using enum HeartbeatListener::Heard;
  HeartbeatListener listener(channel, stop);
  if (listener.is_vacant_at_start()) return;
  for (bool probed = false; listener.silence() < takeover_after;) {
    // The channel itself may be refusing writes, as while one of its replicas is away. So probe it, early
    // enough that a live owner has `stopped_after` left in which to be heard.
    const bool is_long_silent = listener.silence() >= takeover_after - stopped_after;
    if (is_long_silent && !probed) channel.probe(stop);
    probed = is_long_silent;
    const auto heard = listener.listen();
    if (heard == vacancy) return;
    if (heard == live_instance) on_wait();
  }
}

}  // namespace tailrace::liveness
