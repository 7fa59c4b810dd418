#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/clock.h"
#include "base/interface.h"
#include "connector/sink.h"

// Tells whether an instance is running a pipeline, for sinks that are brokers. The running instance writes a
// heartbeat at a fixed interval, outside any transaction, and others listen for it. The document is in
// docs/stored-formats.md.
namespace tailrace::liveness {

inline constexpr Milliseconds heartbeat_interval{2000};
// After this long without a heartbeat, commands take the pipeline for stopped.
inline constexpr Milliseconds stopped_after = heartbeat_interval * 3;
// A standby waits longer, since a needless takeover costs more than a command that is refused.
inline constexpr Milliseconds takeover_after = heartbeat_interval * 5;

// Where a sink keeps one pipeline's heartbeats. Any thread may call. A call throws an Error if the broker
// fails it, and Interrupted if a stop is requested while it waits.
class Channel : public Interface {
 public:
  // For one thread at a time.
  class Writer : public Interface {
   public:
    // Returns once the broker has stored the heartbeat. Throws Outage if that takes longer than `timeout`.
    virtual void write(const std::string& heartbeat, Milliseconds timeout, const std::stop_token& stop) = 0;
  };

  // For one thread at a time.
  class Reader : public Interface {
   public:
    // The newest heartbeat that was stored since the previous call, if any. The first call returns the newest
    // of all.
    virtual std::optional<std::string> read_newest() = 0;
  };

  // For messages, such as "topic _tailrace.shop.control".
  virtual std::string description() const = 0;

  // Makes the channel again if it was deleted. `stop` ends only this call, and the writer may outlive it.
  virtual std::unique_ptr<Writer> open_writer(const std::stop_token& stop) = 0;

  // Null if the channel does not exist. `stop` also ends the reader's calls.
  virtual std::unique_ptr<Reader> open_reader(const std::stop_token& stop) = 0;

  // Stores a record that is not a heartbeat. If that works, a live instance could have stored its heartbeats.
  virtual void probe(const std::stop_token& stop) = 0;

  // The instance that the stored checkpoint names. Nothing if there is no stored state.
  virtual std::optional<std::string> owner(const std::stop_token& stop) = 0;
};

// These four implement the methods of SinkConnector that have the same names.

// Writes heartbeats from a thread of its own, and a last one that says "stopped" when the result is
// destroyed. Returns once the first is stored: an instance that nobody can hear would be replaced again and
// again. `channel` must outlive the result.
std::unique_ptr<Presence> announce(Channel& channel, const std::string& instance,
                                   const std::stop_token& stop);

// True at the first new heartbeat. False once the owner has said that it stopped, or after `stopped_after`.
// If the channel was deleted, a live instance first has to make it again, and gets that much longer.
// Only new heartbeats count, so the machines' clocks need not agree.
bool is_live(Channel& channel, const std::stop_token& stop);

// Answers at once, by comparing the last heartbeat's time with this machine's clock. If the channel was
// deleted, it is is_live().
bool seems_live(Channel& channel, const std::stop_token& stop);

// Returns once the owner has said that it stopped, or after `takeover_after` without a heartbeat. Calls
// `on_wait` for each heartbeat.
void await_vacancy(Channel& channel, const std::function<void()>& on_wait, const std::stop_token& stop);

}  // namespace tailrace::liveness
