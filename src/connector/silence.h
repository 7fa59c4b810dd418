#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "config/settings.h"

namespace tailrace {

// The times that follow from source.silence_timeout.
struct SilenceLimits {
  explicit SilenceLimits(const SourceSettings& settings);

  std::chrono::seconds silence;
  // How long the server should keep a session that it does not hear from, or zero for no limit. The short one
  // is for a session whose lock could hold writers up, and the long one for a session that is costly to lose.
  std::chrono::seconds short_lease;
  std::chrono::seconds long_lease;
};

// Tells a dead connection from a slow statement, by asking the server what the session is doing. For one
// thread at a time.
class SilenceWatch {
 public:
  enum class Session : std::uint8_t {
    working,
    stuck,  // It waits for this client, or is gone.
    unknown,
  };
  // Asks the server about the session, over another connection that is not watched in this way. May throw
  // Error.
  using Inquiry = std::function<Session()>;

  // `peer` names the server in messages.
  SilenceWatch(std::string peer, Milliseconds timeout, std::function<Clock::time_point()> now = Clock::now)
      : peer_(std::move(peer)), timeout_(timeout), now_(std::move(now)) {}

  // Until an inquiry is set, any silence as long as the timeout is an outage.
  void set_inquiry(Inquiry inquiry) { inquiry_ = std::move(inquiry); }

  // Call it when bytes have moved, or a new wait begins.
  void reset() { silence_.reset(); }
  bool is_silent() const { return silence_.has_value(); }

  // Call it while nothing moves. It throws Outage once the connection must be taken for dead. An inquiry can
  // take a timeout or more, so look at the socket again before the next call.
  void check();

 private:
  struct Silence {
    Clock::time_point begun;
    Clock::time_point alive_at;
    Clock::time_point ask_at;
    bool seemed_stuck = false;
    bool unreachable = false;
  };

  Session inquire();
  [[noreturn]] void give_up(std::string_view detail, std::string fix = {}) const;

  std::string peer_;
  Milliseconds timeout_;
  std::function<Clock::time_point()> now_;
  Inquiry inquiry_;
  std::optional<Silence> silence_;
};

}  // namespace tailrace
