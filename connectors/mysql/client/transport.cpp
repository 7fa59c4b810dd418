#include "mysql/client/transport.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <mysql.h>
#include <mysql/client_plugin.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>
#include "mysql/client/errors.h"

namespace tailrace::mysql {
namespace {

thread_local Transport* calling_transport = nullptr;

int wait_for_socket(my_socket socket, my_bool to_read, int /*timeout_ms*/) {
  if (calling_transport && calling_transport->wait(socket, to_read != 0)) return 1;
  errno = ETIMEDOUT;
  return 0;
}

// The first packet that a plugin writes makes libmariadb begin TLS, check the certificate and name the user.
int answer_greeting(MYSQL_PLUGIN_VIO* server, MYSQL* handle) {
  if (!calling_transport || !calling_transport->begin_login(handle)) return CR_ERROR;
  return server->write_packet(server, nullptr, 0) == 0 ? CR_OK : CR_ERROR;
}

const char* register_login_plugin() {
  static st_mysql_client_plugin_AUTHENTICATION plugin{};
  plugin.type = MYSQL_CLIENT_AUTHENTICATION_PLUGIN;
  plugin.interface_version = MYSQL_CLIENT_AUTHENTICATION_PLUGIN_INTERFACE_VERSION;
  plugin.name = "tailrace";
  plugin.authenticate_user = answer_greeting;
  const std::unique_ptr<MYSQL, decltype(&mysql_close)> errors(mysql_init(nullptr), mysql_close);
  if (!errors) throw std::bad_alloc();
  if (mysql_client_register_plugin(errors.get(), reinterpret_cast<st_mysql_client_plugin*>(&plugin)) ==
      nullptr) {
    throw Failure(fmt::format("cannot set libmariadb up: {}", mysql_error(errors.get())),
                  "build tailrace again with the libmariadb that is installed");
  }
  // libmariadb loads these on first use, and fails a login if another thread is doing the same. One that is
  // not installed fails only the login that needs it.
  for (const char* name : {"caching_sha2_password", "sha256_password", "client_ed25519", "parsec", "dialog",
                           "mysql_clear_password"})
    mysql_client_find_plugin(errors.get(), name, MYSQL_CLIENT_AUTHENTICATION_PLUGIN);
  return plugin.name;
}

// On a Unix socket these options fail, which does no harm.
void enable_keepalive(int socket) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 15);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace

Transport::Call::Call(Transport& transport) : outer_(std::exchange(calling_transport, &transport)) {}

Transport::Call::~Call() {
  calling_transport = outer_;
}

Transport::Transport(const SourceSettings& settings, std::stop_token stop)
    : peer_(fmt::format("MySQL at {}:{}", settings.host, settings.port)),
      tls_(settings.tls),
      stop_(std::move(stop)),
      silence_(peer_, SilenceLimits(settings).silence) {
  check_name_can_be_verified(tls_, settings.host, mysql_get_client_version());
}

const char* Transport::login_plugin() {
  static const char* const name = register_login_plugin();
  return name;
}

void Transport::control_waits(MYSQL* handle) {
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, &wait_for_socket);
}

bool Transport::begin_login(MYSQL* handle) noexcept {
  has_begun_login_ = true;
  try {
    check_stop(stop_);
    if (!apply_tls_mode(handle, tls_)) {
      throw Outage(peer_ + " does not offer TLS",
                   "give the server a certificate, or set source.tls.mode to prefer");
    }
    socket_ = Descriptor(::fcntl(mysql_get_socket(handle), F_DUPFD_CLOEXEC, 0));
    if (!socket_.is_open()) throw Outage("cannot connect to MySQL: " + system_message(errno));
  } catch (...) {
    given_up_ = std::current_exception();
    return false;
  }
  // Under TLS, libmariadb calls wait_for_socket() only if the socket does not block.
  ::fcntl(socket_.get(), F_SETFL, ::fcntl(socket_.get(), F_GETFL) | O_NONBLOCK);
  enable_keepalive(socket_.get());
  control_waits(handle);
  return true;
}

bool Transport::wait(int socket, bool to_read) noexcept {
  pollfd request{.fd = socket, .events = static_cast<short>(to_read ? POLLIN : POLLOUT)};
  try {
    Milliseconds slice_max = first_slice_;
    for (silence_.reset(); !given_up_; silence_.check()) {
      check_stop(stop_);
      const auto left = deadline_ ? std::chrono::ceil<Milliseconds>(*deadline_ - Clock::now()) : slice_max;
      const Milliseconds slice = std::clamp(left, Milliseconds::zero(), std::exchange(slice_max, wait_slice));
      if (::poll(&request, 1, static_cast<int>(slice.count())) > 0) return true;
      if (left <= Milliseconds::zero()) throw Overdue();
    }
  } catch (...) {
    given_up_ = std::current_exception();
  }
  return false;
}

void Transport::sever() const {
  // Closing must reset the connection. Otherwise a server that is waiting to send would keep its locks and
  // its binlog file.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  ::shutdown(socket_.get(), SHUT_RDWR);
}

void Transport::throw_if_given_up() const {
  check_stop(stop_);
  if (given_up_) std::rethrow_exception(given_up_);
}

}  // namespace tailrace::mysql
