#pragma once

#include <functional>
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

// A libpq connection, with the session settings that ColumnCodec needs. Every wait ends when the stop token
// fires, or with an Outage when the server is silent and not working for this connection. Calls throw
// ServerError, Outage or Interrupted. Only one thread at a time may use it.
class Connection {
 public:
  enum class Mode : std::uint8_t {
    ordinary,
    replication,
    inquiry,  // Used to ask why another connection is silent. Its own silence is not looked into.
    bare,     // Changes no session setting. Its silence is not looked into either.
  };

  // `settings` must outlive it.
  Connection(const SourceSettings& settings, Mode mode, std::stop_token stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  // If a stop was requested, this cancels the statement that the server is still running.
  ~Connection();

  int server_version() const;  // 170002 for 17.2.
  // The process id that the server itself reports, since a proxy makes up the one in the protocol. Only an
  // ordinary or a replication connection has it.
  int backend_pid() const;
  std::string database() const;
  const std::stop_token& stop() const { return stop_; }

  // Returns the result of the last statement in `sql`. After a statement that begins a COPY, use the calls
  // below until copy_ended(). `while_waiting` is called about every wait_slice until the answer comes.
  Result query(const std::string& sql, const std::function<void()>& while_waiting = {});
  // Sends several statements at once. next_result() then gives the result of each, and a null one after the
  // last, which must be awaited. An error ends them all. A COPY is read to its end before the next result.
  void send(const std::string& sql);
  Result next_result() { return collect_results(); }
  // Runs a statement that takes an OID as $1. The server plans it only the first time.
  Result query_prepared(const std::string& sql, std::uint32_t oid);

  // Tells the server to end the session if this client keeps it waiting for this long, in an open transaction
  // or with a full socket. A new connection has the short lease. With `local`, the lease ends with the
  // transaction, as SET LOCAL does.
  void set_lease(std::chrono::seconds lease, bool local);

  // Returns the next COPY message that has arrived, or an empty span. The bytes are valid until the next
  // call. It never waits.
  std::span<char> take_copy_data();
  bool copy_ended() const { return copy_ended_; }
  // Reads what the socket holds, if anything.
  void receive();
  // Returns false if nothing came. Call it only when the server owes an answer, since a long silence throws.
  // The wait also ends when the eventfd `wake_event` is set, which is then cleared.
  bool wait_for_input(Milliseconds wait, int wake_event = -1);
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
  bool wait_for(short events, Milliseconds wait, int wake_event = -1);
  bool poll_socket(short events, Milliseconds wait, int wake_event = -1) const;
  Result collect_results(const std::function<void()>& while_waiting = {});
  void flush();
  [[noreturn]] void throw_lost() const;

  std::stop_token stop_;
  SilenceWatch silence_;
  std::optional<ServerSession> session_;
  std::unique_ptr<pg_conn, Finish> connection_;
  std::unique_ptr<char, Free> copy_data_;
  std::map<std::string, std::size_t> prepared_;  // The number in each prepared statement's name.
  bool gives_each_result_ = false;
  bool copy_ended_ = true;
  bool is_streaming_ = false;
  bool resets_session_ = false;
  std::optional<std::string> skipped_publication_;
};

}  // namespace tailrace::postgres
