#include "postgres/client/connection.h"

#include <libpq-fe.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

#include "base/log.h"
#include "postgres/client/errors.h"
#include "postgres/client/pooler.h"

namespace tailrace::postgres {
namespace {

// These are set after connecting, since PGTZ and similar variables would override startup options. The join
// skips the settings that this version of the server lacks. SQL_ASCII text cannot be converted, so it is
// fetched as it is, and the codecs check it.
constexpr const char* session_setup = R"(
  SELECT pg_catalog.set_config(name, wanted, false) FROM (VALUES
    ('search_path', 'pg_catalog'), ('standard_conforming_strings', 'on'), ('quote_all_identifiers', 'off'),
    ('DateStyle', 'ISO, MDY'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'), ('extra_float_digits', '3'),
    ('bytea_output', 'hex'), ('row_security', 'off'), ('jit', 'off'), ('max_parallel_workers_per_gather', '0'),
    ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'), ('idle_session_timeout', '0'),
    ('idle_in_transaction_session_timeout', '{lease_ms}'), ('tcp_user_timeout', '{send_lease_ms}'),
    ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('wal_sender_timeout', '{stream_lease_ms}'),
    ('application_name', '{application}'), ('client_min_messages', 'warning'),
    ('default_transaction_isolation', 'read committed'),
    ('client_encoding',
     CASE pg_catalog.current_setting('server_encoding') WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END)
  ) AS session (name, wanted) JOIN pg_catalog.pg_settings USING (name))";

const char* ssl_mode(TlsMode mode) {
  constexpr std::array names{"prefer", "disable", "require", "verify-ca", "verify-full"};
  return names.at(static_cast<std::size_t>(mode));
}

std::string diagnostic(const PGresult* result, int field) {
  const char* text = PQresultErrorField(result, field);
  return text ? text : "";
}

[[noreturn]] void throw_result_error(const PGresult* result) {
  const std::string code = diagnostic(result, PG_DIAG_SQLSTATE);
  if (code.empty()) throw lost_connection(PQresultErrorMessage(result));
  const std::string detail = diagnostic(result, PG_DIAG_MESSAGE_DETAIL);
  throw ServerError(code,
                    diagnostic(result, PG_DIAG_MESSAGE_PRIMARY) + (detail.empty() ? "" : ": " + detail));
}

}  // namespace

void Connection::Finish::operator()(pg_conn* connection) const {
  PQfinish(connection);
}

void Connection::Free::operator()(char* data) const {
  PQfreemem(data);
}

Connection::Connection(const SourceSettings& settings, Mode mode, std::stop_token stop)
    : stop_(std::move(stop)), silence_("PostgreSQL", SilenceLimits(settings).silence) {
  connect(settings, mode);
  PQsetNoticeReceiver(connection_.get(), on_notice, this);
  PQsetnonblocking(connection_.get(), 1);
  if (mode == Mode::bare) return;
  // A pooler has to make up the process id that it tells each client, so a matching id rules one out.
  if (mode != Mode::replication &&
      query("SELECT pg_catalog.pg_backend_pid() AS pid").first().integer("pid") !=
          PQbackendPID(connection_.get())) {
    if (mode == Mode::ordinary) refuse_shared_sessions(*this, settings);
    resets_session_ = true;
  }
  prepare_session(SilenceLimits(settings), mode);
  if (mode == Mode::inquiry) return;
  session_ = ServerSession::of(*this);
  silence_.set_inquiry([this, &settings] {
    Connection other(settings, Mode::inquiry, stop_);
    return look_at(other, *session_, is_streaming_);
  });
}

Connection::~Connection() {
  const PGTransactionStatusType status = PQtransactionStatus(connection_.get());
  if (status == PQTRANS_ACTIVE && copy_ended_ && stop_.stop_requested()) cancel_statement();
  // A pooler may lend this session to its next client, so the settings are reset. There is no need to wait
  // for the answer, because a pooler closes a session that is left in the middle of a statement.
  if (status == PQTRANS_IDLE && resets_session_) PQsendQuery(connection_.get(), "DISCARD ALL");
  if (session_) note_closed(std::move(*session_));
}

// A server that waits for a lock does not notice that its client has gone, so the statement is cancelled.
// PQcancel has no timeout, so it runs on a detached thread and cannot delay a stop.
void Connection::cancel_statement() const {
  const std::shared_ptr<PGcancel> request(PQgetCancel(connection_.get()), PQfreeCancel);
  if (!request) return;
  std::packaged_task<void()> cancel([request] {
    std::array<char, 256> error{};
    PQcancel(request.get(), error.data(), static_cast<int>(error.size()));
  });
  const std::future<void> done = cancel.get_future();
  try {
    std::thread(std::move(cancel)).detach();
    done.wait_for(Milliseconds(300));
  } catch (const std::system_error& error) {
    log::debug("cannot cancel a statement: {}", error.what());
  }
}

void Connection::prepare_session(const SilenceLimits& limits, Mode mode) {
  // The stream may go unread for a long time while the sink is slow, so a replication connection gets no
  // limit on sending. wal_sender_timeout guards it instead: status updates go on meanwhile, except during an
  // inquiry.
  const Milliseconds lease = limits.short_lease;
  query(fmt::format(session_setup, fmt::arg("application", application_name),
                    fmt::arg("lease_ms", lease.count()),
                    fmt::arg("send_lease_ms", mode == Mode::replication ? 0 : lease.count()),
                    fmt::arg("stream_lease_ms", Milliseconds(limits.silence * 6).count())));
}

void Connection::set_lease(std::chrono::seconds lease, bool local) {
  query(fmt::format("SET {0} idle_in_transaction_session_timeout = {1}; SET {0} tcp_user_timeout = {1}",
                    local ? "LOCAL" : "SESSION", Milliseconds(lease).count()));
}

void Connection::connect(const SourceSettings& settings, Mode mode) {
  // libpq takes an empty value as not given.
  const std::vector<std::pair<const char*, std::string>> parameters{
      {"host", settings.host},
      {"port", std::to_string(settings.port)},
      {"user", settings.user},
      {"password", settings.password.is_set() ? settings.password.reveal(stop_) : ""},
      {"dbname", settings.database},
      {"replication", mode == Mode::replication ? "database" : ""},
      // A pooler would leave this name on a shared session. Other connections set it once they know that the
      // session is their own.
      {"application_name", mode == Mode::replication ? application_name : ""},
      {"client_encoding", "UTF8"},
      {"sslmode", ssl_mode(settings.tls.mode)},
      {"sslrootcert", settings.tls.ca},
      {"sslcert", settings.tls.cert},
      {"sslkey", settings.tls.key},
      {"keepalives_idle", "10"},
      {"keepalives_interval", "5"},
      {"keepalives_count", "4"},
      {"tcp_user_timeout", "30000"}};
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : parameters) {
    keywords.push_back(keyword);
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  connection_.reset(PQconnectStartParams(keywords.data(), values.data(), 0));

  const auto deadline = Clock::now() + SilenceLimits(settings).silence;
  for (auto status = PGRES_POLLING_WRITING; status != PGRES_POLLING_OK;) {
    if (PQstatus(connection_.get()) == CONNECTION_BAD)
      throw_connect_error(settings, PQerrorMessage(connection_.get()));
    check_stop(stop_);
    if (Clock::now() >= deadline)
      throw_connect_error(settings, fmt::format("no answer in {} s", settings.silence_timeout_s));
    if (poll_socket(status == PGRES_POLLING_READING ? POLLIN : POLLOUT, wait_slice)) {
      status = PQconnectPoll(connection_.get());
    }
  }
}

void Connection::on_notice(void* self, const pg_result* notice) {
  const std::string message = diagnostic(notice, PG_DIAG_MESSAGE_PRIMARY);
  log::debug("PostgreSQL: {}", message);
  // From version 18 on, the server only warns of a missing publication, and skips its changes.
  // take_copy_data() turns that warning into an error.
  if (diagnostic(notice, PG_DIAG_SOURCE_FUNCTION) == "LoadPublications") {
    static_cast<Connection*>(self)->skipped_publication_ = message;
  }
}

int Connection::server_version() const {
  return PQserverVersion(connection_.get());
}

int Connection::backend_pid() const {
  return session_.value().pid;
}

std::string Connection::database() const {
  return PQdb(connection_.get());
}

Result Connection::query(const std::string& sql, const std::function<void()>& while_waiting) {
  send(sql);
  gives_each_result_ = false;
  return collect_results(while_waiting);
}

void Connection::send(const std::string& sql) {
  if (PQsendQuery(connection_.get(), sql.c_str()) == 0) throw_lost();
  gives_each_result_ = true;
  flush();
}

Result Connection::query_prepared(const std::string& sql, std::uint32_t oid) {
  if (!prepared_.contains(sql)) {
    query(fmt::format("PREPARE statement_{} (oid) AS {}", prepared_.size(), sql));
    prepared_.emplace(sql, prepared_.size());
  }
  return query(fmt::format("EXECUTE statement_{} ('{}')", prepared_.at(sql), oid));
}

void Connection::flush() {
  silence_.reset();
  for (int unsent = PQflush(connection_.get()); unsent != 0; unsent = PQflush(connection_.get())) {
    if (unsent < 0) throw_lost();
    check_stop(stop_);
    if (wait_for(POLLIN | POLLOUT, wait_slice)) receive();
  }
}

Result Connection::collect_results(const std::function<void()>& while_waiting) {
  Result last(nullptr);
  for (;;) {
    // After a fatal error the server hangs up. That error is reported, since it says more than the lost
    // connection.
    const bool failed = last.get() != nullptr && PQresultStatus(last.get()) == PGRES_FATAL_ERROR;
    while (PQisBusy(connection_.get()) != 0) {
      check_stop(stop_);
      if (while_waiting) while_waiting();
      if (!wait_for_input(wait_slice) || PQconsumeInput(connection_.get()) != 0) continue;
      if (failed) throw_result_error(last.get());
      throw_lost();
    }
    Result next(PQgetResult(connection_.get()));
    if (failed && (!next.get() || PQstatus(connection_.get()) == CONNECTION_BAD))
      throw_result_error(last.get());
    if (failed) continue;
    if (!next.get()) return last;
    const ExecStatusType status = PQresultStatus(next.get());
    copy_ended_ = status != PGRES_COPY_OUT && status != PGRES_COPY_BOTH;
    is_streaming_ = status == PGRES_COPY_BOTH;
    // A COPY has begun; or, with PGRES_COPY_IN, the server has ended its side of a two-way COPY.
    if (status == PGRES_COPY_IN || !copy_ended_) return next;
    if (gives_each_result_ && status != PGRES_FATAL_ERROR) return next;
    last = std::move(next);
  }
}

std::span<char> Connection::take_copy_data() {
  if (copy_ended_) return {};
  char* data = nullptr;
  const int size = PQgetCopyData(connection_.get(), &data, 1);
  copy_data_.reset(data);
  if (skipped_publication_) [[unlikely]]
    throw ServerError("42704", *skipped_publication_);
  if (size != 0) silence_.reset();
  if (size >= 0) return {data, static_cast<std::size_t>(size)};
  if (size != -1) throw_lost();
  copy_ended_ = true;
  collect_results();
  return {};
}

void Connection::receive() {
  // Part of a message shows that the server is alive too, but libpq reports only whole messages.
  if (silence_.is_silent() && poll_socket(POLLIN, Milliseconds::zero())) silence_.reset();
  if (PQconsumeInput(connection_.get()) == 0) throw_lost();
}

bool Connection::wait_for_input(Milliseconds wait, int wake_event) {
  return wait_for(POLLIN, wait, wake_event);
}

bool Connection::wait_for(short events, Milliseconds wait, int wake_event) {
  const bool ready = poll_socket(events, wait, wake_event);
  if (ready) {
    silence_.reset();
  } else {
    silence_.check();
  }
  return ready;
}

void Connection::send_copy_data(std::string_view bytes) {
  // If the socket is full, libpq keeps the rest and sends it during the next read.
  if (PQputCopyData(connection_.get(), bytes.data(), static_cast<int>(bytes.size())) < 0 ||
      PQflush(connection_.get()) < 0) {
    throw_lost();
  }
}

bool Connection::poll_socket(short events, Milliseconds wait, int wake_event) const {
  std::array requests{pollfd{.fd = PQsocket(connection_.get()), .events = events},
                      pollfd{.fd = wake_event, .events = POLLIN}};
  const auto& [socket, wake] = requests;
  if (socket.fd < 0) throw_lost();
  if (poll(requests.data(), requests.size(), static_cast<int>(wait.count())) <= 0) return false;
  if (eventfd_t count = 0; wake.revents != 0) ::eventfd_read(wake_event, &count);
  return socket.revents != 0;
}

void Connection::throw_lost() const {
  throw lost_connection(PQerrorMessage(connection_.get()));
}

}  // namespace tailrace::postgres
