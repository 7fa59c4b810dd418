#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>
#include "config/settings.h"
#include "mysql/client/server_session.h"
#include "mysql/client/wire.h"
#include "mysql/codec/snapshot_row_decoder.h"

namespace tailrace::mysql {

// One session, through Connector/C++. For one thread at a time. Its calls throw ServerError, Outage or
// Interrupted; after either of the last two it is of no further use. A wait ends in an outage once the server
// is silent and not at work.
class Connection {
 public:
  // `settings` must outlive it.
  Connection(const SourceSettings& settings, const std::stop_token& stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Another connection to the same server. Throws Outage if the address now leads elsewhere. Any thread may
  // call.
  std::unique_ptr<Connection> open_another(const std::stop_token& stop) const;

  Flavor flavor() const { return flavor_; }
  // 80403 for 8.4.3.
  int version() const { return version_; }
  // Tells servers apart: MySQL's server_uuid, or MariaDB's server_id.
  const std::string& server() const { return thread_.server; }
  std::uint64_t thread_id() const { return thread_.id; }
  Wire& wire() { return wire_; }
  SilenceLimits limits() const { return SilenceLimits(settings_); }

  // Has the server end the session once it has waited this long for this client. Zero, as at first, is no
  // limit.
  void set_lease(std::chrono::seconds lease);

  std::vector<TextRow> query(const std::string& sql);
  // The first cell of the first row, or nothing if there is none or it is null.
  std::optional<std::string> query_cell(const std::string& sql);

  // A result that is read row by row. The cells last until the next call.
  void start(const std::string& sql);
  std::optional<Cells> fetch();

  // Ends another session of this user, with its locks and its wait for any.
  void kill(std::uint64_t thread_id);

 private:
  struct Session;

  struct Unwatched {};

  Connection(const SourceSettings& settings, const std::stop_token& stop, Unwatched);

  void connect(const std::stop_token& stop);
  void prepare_session();

  const SourceSettings& settings_;
  Wire wire_;
  std::unique_ptr<Session> session_;
  Flavor flavor_ = Flavor::mysql;
  int version_ = 0;
  ServerThread thread_;
};

}  // namespace tailrace::mysql
