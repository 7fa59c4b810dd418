#pragma once

#include <exception>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include "base/clock.h"
#include "base/descriptor.h"
#include "config/settings.h"
#include "connector/silence.h"
#include "mysql/client/tls.h"

namespace tailrace::mysql {

// What lies under one Connector/C++ connection: the C client's handle and its socket. Connector/C++ hides
// both, and without them a call could not be interrupted, nor a binlog be read.
class Wire {
 public:
  // Encloses every call into either library, so that its waits heed this wire's stop token and limits.
  class Call {
   public:
    explicit Call(Wire& wire);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

   private:
    Wire* outer_;  // An inquiry runs inside the wait that it is about.
  };

  Wire(const SourceSettings& settings, std::stop_token stop);

  void set_deadline(std::optional<Clock::time_point> deadline) { deadline_ = deadline; }
  SilenceWatch& silence() { return silence_; }
  st_mysql* handle() const { return handle_; }

  // After the library has connected. Throws Outage if the connection lacks the TLS that was asked for.
  void established();

  // Makes every present and later call fail. Any thread may call.
  void sever() const;

  // Throws Interrupted, Overdue or Outage if it was this wire that ended the last call.
  void throw_if_given_up() const;
  // The same, and then ServerError if the last call failed.
  void throw_if_failed() const;

  void send_command(std::uint8_t command, std::string_view arguments);
  // Valid until the next call. Parts of 16 MiB come joined.
  std::string_view read_packet();

  // For the C client's calls back into this file.
  void configure(st_mysql* handle);
  bool wait(int socket, bool to_read);
  void note_received(std::string_view bytes);
  bool needs_system_certificates() const;
  bool accepts_certificate(const ssl_st* session);

 private:
  const SourceSettings& settings_;
  std::stop_token stop_;
  std::optional<Clock::time_point> deadline_;
  SilenceWatch silence_;
  st_mysql* handle_ = nullptr;
  Descriptor socket_;                    // A duplicate: the library closes its own on any error.
  std::exception_ptr given_up_;          // Why a wait ended. It cannot be thrown through the C client.
  std::optional<std::string> greeting_;  // What has come of it, until it is judged.
  bool lacks_tls_ = false;
};

}  // namespace tailrace::mysql
