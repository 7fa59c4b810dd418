#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "base/clock.h"
#include "config/settings.h"
#include "postgres/client/result.h"
#include "postgres/client/server_session.h"

struct pg_conn;

namespace tailrace::postgres {

inline constexpr const char* application_name = "tailrace";

// A libpq connection whose every wait heeds a stop token, with the session settings that ColumnCodec needs.
// A wait ends in an outage once the server is silent and not at work. Calls throw ServerError, Outage or
// Interrupted. For one thread at a time.
class Connection {
 public:
  enum class Mode : std::uint8_t {
    ordinary,
    replication,
    inquiry,  // Asks why another connection is silent. Nothing asks about this one.
    bare,     // It sets nothing in its session, and nothing asks about it.
  };

  // `settings` must outlive it.
  Connection(const SourceSettings& settings, Mode mode, std::stop_token stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  // After a stop, it cancels a statement that the server is still at.
  ~Connection();

  int server_version() const;  // 170002 for 17.2.
  // As the server itself has it. A proxy makes up the one in the protocol. For an ordinary or a replication
  // connection.
  int backend_pid() const;
  std::string database() const;
  const std::stop_token& stop() const { return stop_; }

  // The last statement's result. After one that begins a COPY, use the calls below until copy_ended().
  Result query(const std::string& sql);
  // For a statement that is run often, with an OID as $1: the server plans it once.
  Result query_prepared(const std::string& sql, std::uint32_t oid);

  // Has the server end the session once it has waited this long for this client, inside a transaction or to
  // send. It begins with the short lease. With `local`, that lasts as SET LOCAL does.
  void set_lease(std::chrono::seconds lease, bool local);

  // The next message that has arrived, or an empty span. It lasts until the next call. Never waits.
  std::span<char> take_copy_data();
  bool copy_ended() const { return copy_ended_; }
  // Reads what the socket holds, if anything.
  void receive();
  // False if nothing came. Only for when something is due: a lasting silence throws.
  bool wait_for_input(Milliseconds wait);
  void send_copy_data(std::string_view bytes);

 private:
  struct Finish {
    void operator()(pg_conn* connection) const;
  };
  struct Free {
    void operator()(char* data) const;
  };

  static void on_notice(void* self, const pg_result* notice);

  void connect(const SourceSettings& settings, Mode mode);
  void prepare_session(const SilenceLimits& limits, Mode mode);
  void cancel_statement() const;
  bool wait_for(short events, Milliseconds wait);
  bool poll_socket(short events, Milliseconds wait) const;
  Result collect_results();
  Result finish_query();
  [[noreturn]] void throw_lost() const;

  std::stop_token stop_;
  SilenceWatch silence_;
  std::optional<Backend> backend_;
  std::unique_ptr<pg_conn, Finish> connection_;
  std::unique_ptr<char, Free> copy_data_;
  std::map<std::string, std::size_t> prepared_;  // Each statement's number.
  bool copy_ended_ = true;
  bool is_streaming_ = false;
  bool resets_session_ = false;
  std::optional<std::string> skipped_publication_;
};

}  // namespace tailrace::postgres
