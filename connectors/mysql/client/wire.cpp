#include "mysql/client/wire.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <mysql.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <algorithm>
#include <cerrno>
#include <utility>
#include "mysql/client/errors.h"

// The C client exports this, but its headers do not declare it.
extern "C" int ma_pvio_register_callback(my_bool add,
                                         void (*callback)(int, MYSQL*, const unsigned char*, std::size_t));

namespace tailrace::mysql {
namespace {

thread_local Wire* calling_wire = nullptr;

int wait_for_socket(my_socket socket, my_bool to_read, int /*timeout_ms*/) {
  if (calling_wire && calling_wire->wait(socket, to_read != 0)) return 1;
  errno = ETIMEDOUT;
  return 0;
}

void after_transfer(int is_write, MYSQL* /*handle*/, const unsigned char* bytes, std::size_t size) {
  if (is_write == 0 && calling_wire && static_cast<ssize_t>(size) > 0) {
    calling_wire->note_received({reinterpret_cast<const char*>(bytes), size});
  }
}

#if MARIADB_PACKAGE_VERSION_ID >= 30400
// The start of MARIADB_TLS. Its header, ma_tls.h, includes one that is not installed.
struct LibraryTls {
  void* data;
  void* transport;
  SSL* ssl;
};

// From 3.4 on, the library's own checks follow the server's address: it would trust any certificate on the
// loopback, and check the name elsewhere whatever the mode.
int verify_server(LibraryTls* tls, unsigned /*checks*/) {
  const bool accepted = calling_wire->accepts_certificate(tls->ssl);
  calling_wire->handle()->net.tls_verify_status =
      accepted ? MARIADB_TLS_VERIFY_OK : MARIADB_TLS_VERIFY_UNKNOWN;
  return accepted ? 0 : 1;
}
#endif

// Fails harmlessly on a Unix socket.
void probe_when_idle(int socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

// Under TLS the library reads from a blocking socket, and turns to wait_for_socket() only once that gives up.
void block_briefly(int socket) {
  const timeval slice{.tv_usec = std::chrono::microseconds(wait_slice).count()};
  ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &slice, sizeof slice);
  ::setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &slice, sizeof slice);
}

}  // namespace

Wire::Call::Call(Wire& wire) : outer_(std::exchange(calling_wire, &wire)) {}

Wire::Call::~Call() {
  calling_wire = outer_;
}

Wire::Wire(const SourceSettings& settings, std::stop_token stop)
    : settings_(settings),
      stop_(std::move(stop)),
      silence_(fmt::format("MySQL at {}:{}", settings.host, settings.port), SilenceLimits(settings).silence) {
  check_client_library(settings.tls, MARIADB_PACKAGE_VERSION_ID, mysql_get_client_version());
}

void Wire::configure(MYSQL* handle) {
  handle_ = handle;
  // The library turns to wait_for_socket() only where it has a timeout of its own.
  const unsigned timeout_s = 86'400;
  for (const auto option : {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
    mysql_optionsv(handle, option, &timeout_s);
  }
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, &wait_for_socket);
  const std::size_t packet_bytes_max = std::size_t{1} << 31U;
  mysql_optionsv(handle, MYSQL_OPT_MAX_ALLOWED_PACKET, &packet_bytes_max);
  const unsigned local_files = 0;
  mysql_optionsv(handle, MYSQL_OPT_LOCAL_INFILE, &local_files);
  mysql_optionsv(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "tailrace");
  configure_tls(handle, settings_.tls);
#if MARIADB_PACKAGE_VERSION_ID >= 30400
  if (verifies_server(settings_.tls))
    mysql_optionsv(handle, MARIADB_OPT_TLS_VERIFICATION_CALLBACK, &verify_server);
#endif
  static const int registered = ma_pvio_register_callback(1, after_transfer);
  require(registered == 0, "the C client takes a callback");
  if (settings_.tls.mode != TlsMode::disable) greeting_.emplace();
}

// Asked for TLS, the library takes the connection for secure even if the server has none, and sends the
// password as it is. So the greeting is looked at before the library answers it.
void Wire::note_received(std::string_view bytes) {
  if (!greeting_) return;
  const std::optional<bool> offered = offers_tls(*greeting_ += bytes);
  if (!offered) return;
  greeting_.reset();
  if (*offered) return;
  if (settings_.tls.mode == TlsMode::prefer) {
    do_without_tls(handle_);
  } else {
    lacks_tls_ = true;
    ::shutdown(mysql_get_socket(handle_), SHUT_RDWR);
  }
}

bool Wire::needs_system_certificates() const {
  // They may complete the chain of its own certificate too.
  return verifies_server(settings_.tls) || !settings_.tls.cert.empty();
}

bool Wire::accepts_certificate(const ssl_st* session) {
  const char* const fault = certificate_fault(session, settings_.tls.mode, handle_->host);
  if (fault != nullptr)
    given_up_ = std::make_exception_ptr(connect_error(settings_, code::tls_failed, fault));
  return fault == nullptr;
}

bool Wire::wait(int socket, bool to_read) {
  if (!socket_.is_open()) block_briefly(socket);
  pollfd request{.fd = socket, .events = static_cast<short>(to_read ? POLLIN : POLLOUT)};
  try {
    for (silence_.reset(); !given_up_; silence_.check()) {
      check_stop(stop_);
      const auto left = deadline_ ? std::chrono::ceil<Milliseconds>(*deadline_ - Clock::now()) : wait_slice;
      const Milliseconds slice = std::clamp(left, Milliseconds::zero(), wait_slice);
      if (::poll(&request, 1, static_cast<int>(slice.count())) > 0) return true;
      if (left <= Milliseconds::zero()) throw Overdue();
    }
  } catch (...) {
    given_up_ = std::current_exception();
  }
  return false;
}

void Wire::established() {
  require(handle_ != nullptr, "Connector/C++ connects through the shared C client");
  socket_ = Descriptor(::fcntl(mysql_get_socket(handle_), F_DUPFD_CLOEXEC, 0));
  if (!socket_.is_open()) throw Outage("cannot connect to MySQL: " + system_message(errno));
  ::fcntl(socket_.get(), F_SETFL, ::fcntl(socket_.get(), F_GETFL) | O_NONBLOCK);
  probe_when_idle(socket_.get());
  const TlsMode mode = settings_.tls.mode;
  lacks_tls_ =
      mode != TlsMode::prefer && mode != TlsMode::disable && mysql_get_ssl_cipher(handle_) == nullptr;
  throw_if_given_up();
}

void Wire::sever() const {
  // Closing must reset the connection: else a server that waits to send keeps its locks and its binlog file.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  ::shutdown(socket_.get(), SHUT_RDWR);
}

void Wire::throw_if_given_up() const {
  check_stop(stop_);
  if (lacks_tls_) {
    throw Outage(fmt::format("MySQL at {}:{} does not offer TLS", settings_.host, settings_.port),
                 "give the server a certificate, or set source.tls.mode to prefer");
  }
  if (given_up_) std::rethrow_exception(given_up_);
}

void Wire::throw_if_failed() const {
  if (mysql_errno(handle_) == 0) return;
  throw_if_given_up();
  throw ServerError(mysql_errno(handle_), mysql_error(handle_));
}

void Wire::send_command(std::uint8_t command, std::string_view arguments) {
  const Call call(*this);
  handle_->methods->db_command(handle_, static_cast<enum_server_command>(command), arguments.data(),
                               arguments.size(), 1, nullptr);
  throw_if_failed();
}

std::string_view Wire::read_packet() {
  const Call call(*this);
  const unsigned long size = mysql_net_read_packet(handle_);
  if (size == packet_error) {
    throw_if_failed();
    throw Outage("lost the connection to MySQL");
  }
  return {reinterpret_cast<const char*>(handle_->net.read_pos), size};
}

// Takes the place of the C client's function, which is the one moment at which Connector/C++ shows its
// handle. NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" MYSQL* mysql_real_connect(MYSQL* handle, const char* host, const char* user, const char* password,
                                     const char* database, unsigned port, const char* socket,
                                     unsigned long flags) {
  static const auto original =
      reinterpret_cast<decltype(&::mysql_real_connect)>(::dlsym(RTLD_NEXT, "mysql_real_connect"));
  require(original != nullptr, "the C client is a shared library");
  if (calling_wire) calling_wire->configure(handle);
  return original(handle, host, user, password, database, port, socket, flags);
}

// Takes the place of OpenSSL's function. The C client calls it for every connection, also one that verifies
// nothing, and it takes 50 ms. Without those certificates, a verification can only fail.
extern "C" int SSL_CTX_set_default_verify_paths(SSL_CTX* ctx) {
  static const auto original =
      reinterpret_cast<int (*)(SSL_CTX*)>(::dlsym(RTLD_NEXT, "SSL_CTX_set_default_verify_paths"));
  if (calling_wire && !calling_wire->needs_system_certificates()) return 1;
  return original != nullptr ? original(ctx) : 0;
}

}  // namespace tailrace::mysql
