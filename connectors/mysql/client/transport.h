#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <stop_token>
#include <string>
#include "base/clock.h"
#include "base/descriptor.h"
#include "config/settings.h"
#include "connector/silence.h"
#include "mysql/client/tls.h"

namespace tailrace::mysql {

// Controls the socket under one connection: whether it uses TLS, and how long a call may wait on it.
//
// Both drivers run on libmariadb, and both name login_plugin() as their first authentication plugin.
// libmariadb calls that plugin after it has read the server's greeting and before it has sent a byte, which
// is the only moment at which the TLS mode can be kept. The plugin then answers the greeting without a
// password, and the server replies with the account's real login method.
//
// For one thread at a time, except where noted.
class Transport {
 public:
  // libmariadb's callbacks take no argument of ours, so they find their transport through this. Every call
  // into a driver's library must be made while one exists.
  class Call {
   public:
    explicit Call(Transport& transport);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    Transport* outer_;  // A silent wait opens a second connection from inside its own call.
  };

  Transport(const SourceSettings& settings, std::stop_token stop);

  // Registers the plugin on first use, and returns its name.
  static const char* login_plugin();
  // Whether the plugin has been called. Any thread may ask.
  bool has_begun_login() const { return has_begun_login_; }

  // From now on, the handle's waits end on a stop, at the deadline, or when the server is silent.
  static void control_waits(st_mysql* handle);
  void set_deadline(std::optional<Clock::time_point> deadline) { deadline_ = deadline; }
  // From now on, a wait with no deadline looks for a stop or a silence only once it has lasted this long.
  void expect_pauses(Milliseconds pause) { first_slice_ = pause; }
  SilenceWatch& silence() { return silence_; }
  // "MySQL at host:port", for messages.
  const std::string& peer() const { return peer_; }

  // Makes the present call and all later ones fail. Any thread may call.
  void sever() const;

  // Call this when a library reports an error. If the transport caused it, this throws the reason:
  // Interrupted, Overdue or Outage.
  void throw_if_given_up() const;

  // These two are for libmariadb's callbacks. They return false if the call must fail.
  bool begin_login(st_mysql* handle) noexcept;
  bool wait(int socket, bool to_read) noexcept;

 private:
  const std::string peer_;
  const TlsSettings tls_;
  const std::stop_token stop_;
  std::optional<Clock::time_point> deadline_;
  Milliseconds first_slice_ = wait_slice;
  SilenceWatch silence_;
  std::atomic<bool> has_begun_login_ = false;
  Descriptor socket_;            // A duplicate, since libmariadb closes its own on any error.
  std::exception_ptr given_up_;  // Kept for later, since it cannot be thrown through C code.
};

}  // namespace tailrace::mysql
