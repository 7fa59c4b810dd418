#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <mysql.h>
#include <mysql/client_plugin.h>
#include <sys/socket.h>
#include <future>
#include <memory>

#include "base/error.h"
#include "mysql/client/connection.h"
#include "mysql/client/transport.h"

namespace tailrace::mysql {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

constexpr std::uint32_t capability_protocol_41 = 0x200 | 0x8000;
constexpr std::uint32_t capability_tls = 0x800;
constexpr std::uint32_t capability_plugins = 0x8'0000;

std::string login_packet(int sequence, const std::string& body) {
  return std::string{static_cast<char>(body.size()), 0, 0, static_cast<char>(sequence)} + body;
}

std::string greeting_with(std::uint32_t capabilities) {
  const auto two_bytes = [](std::uint32_t value) {
    return std::string{static_cast<char>(value), static_cast<char>(value >> 8U)};
  };
  capabilities |= capability_protocol_41 | 1U;
  const std::string nul(1, '\0');
  return login_packet(0, "\x0a" + std::string("8.4.0") + nul + "idid" + "scramble" + nul +
                             two_bytes(capabilities) + '\x2d' + two_bytes(2) +
                             two_bytes(capabilities >> 16U) + '\x15' + std::string(10, '\0') +
                             "twelve bytes" + nul + "mysql_native_password" + nul);
}

// Accepts one connection, sends one of its packets each time that it is its turn, and then only listens.
class ScriptedLogin {
 public:
  explicit ScriptedLogin(std::vector<std::string> packets) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    require(::bind(listener_.get(), generic, size) == 0 && ::listen(listener_.get(), 1) == 0 &&
                ::getsockname(listener_.get(), generic, &size) == 0,
            "a loopback port is free");
    settings.port = ntohs(address.sin_port);
    received_ =
        std::async(std::launch::async, [this, packets = std::move(packets)] { return serve(packets); });
  }
  ScriptedLogin(const ScriptedLogin&) = delete;
  ScriptedLogin& operator=(const ScriptedLogin&) = delete;
  ~ScriptedLogin() { ::shutdown(listener_.get(), SHUT_RDWR); }

  // All that the client sent, once it has hung up.
  std::string received() { return received_.get(); }

  SourceSettings settings{.user = "the_user", .password = {Secret::From::literal, "the_password"}};
  std::stop_source stop;

 private:
  std::string serve(const std::vector<std::string>& packets) {
    const Descriptor client(::accept(listener_.get(), nullptr, nullptr));
    if (packets.empty()) {
      // It stays silent until the test ends, which makes the second accept() fail.
      stop.request_stop();
      const Descriptor none(::accept(listener_.get(), nullptr, nullptr));
      return {};
    }
    std::string received;
    for (std::size_t turn = 0;; ++turn) {
      if (turn < packets.size())
        ::send(client.get(), packets[turn].data(), packets[turn].size(), MSG_NOSIGNAL);
      if (turn == packets.size()) ::shutdown(client.get(), SHUT_WR);
      std::array<char, 4096> piece{};
      const ssize_t size = ::recv(client.get(), piece.data(), piece.size(), 0);
      if (size <= 0) return received;
      received.append(piece.data(), size);
    }
  }

  Descriptor listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::future<std::string> received_;
};

class MysqlLogin : public testing::TestWithParam<Connection::Use> {
 protected:
  static auto connecting(ScriptedLogin& server, TlsMode mode) {
    server.settings.tls.mode = mode;
    // A name, since libmariadb 3.4 cannot keep verify-full at a loopback address.
    server.settings.host = mode == TlsMode::verify_full ? "localhost" : "127.0.0.1";
    return [&server] { const Connection connection(server.settings, server.stop.get_token(), GetParam()); };
  }
};

TEST_P(MysqlLogin, SendsNothingToAServerWithoutTlsIfTheModeNeedsIt) {
  for (const TlsMode mode : {TlsMode::require, TlsMode::verify_ca, TlsMode::verify_full}) {
    ScriptedLogin server({greeting_with(capability_plugins)});
    EXPECT_THAT(connecting(server, mode), ThrowsMessage<Outage>(HasSubstr("does not offer TLS")));
    EXPECT_EQ(server.received(), "");
  }
}

// libmariadb skips the login plugin for such a server, so the mode is never applied.
TEST_P(MysqlLogin, DoesNotLogInToAServerWithoutLoginPlugins) {
  for (const std::uint32_t capabilities : {0U, capability_tls}) {
    ScriptedLogin server({greeting_with(capabilities)});
    EXPECT_THROW(connecting(server, TlsMode::require)(), Outage);
    // At most the request to begin TLS.
    EXPECT_LE(server.received().size(), 36);
  }
}

TEST_P(MysqlLogin, RefusesAClearTextLoginUnlessTheModeNeedsTls) {
  for (const TlsMode mode : {TlsMode::disable, TlsMode::prefer}) {
    ScriptedLogin server({greeting_with(capability_plugins),
                          login_packet(2, '\xfe' + std::string("mysql_clear_password") + '\0')});
    EXPECT_THAT(connecting(server, mode),
                testing::Throws<Outage>(testing::Property(&Error::fix, HasSubstr("in clear text"))));
    EXPECT_THAT(server.received(), testing::AllOf(HasSubstr("the_user"), Not(HasSubstr("the_password"))));
  }
}

TEST_P(MysqlLogin, StopsWaitingForTheGreetingWhenAsked) {
  ScriptedLogin server({});
  server.settings.silence_timeout_s = 3600;
  EXPECT_THROW(connecting(server, TlsMode::prefer)(), Interrupted);
}

INSTANTIATE_TEST_SUITE_P(Drivers, MysqlLogin,
                         testing::Values(Connection::Use::queries, Connection::Use::bulk),
                         [](const auto& test) {
                           return test.param == Connection::Use::bulk ? "libmariadb" : "connector";
                         });

// libmariadb fails a login that needs a plugin which another thread has loaded since it looked for that. The
// race is too narrow to hit, so this checks that no login has anything left to load.
TEST(MysqlPlugins, AreLoadedBeforeAnyLogin) {
  Transport::login_plugin();
  for (const char* name : {"caching_sha2_password", "sha256_password", "client_ed25519", "dialog"}) {
    const std::unique_ptr<MYSQL, decltype(&mysql_close)> handle(mysql_init(nullptr), mysql_close);
    EXPECT_EQ(mysql_load_plugin(handle.get(), name, MYSQL_CLIENT_AUTHENTICATION_PLUGIN, 0), nullptr) << name;
  }
}

TEST(MysqlTls, VerifyFullIsRefusedWhereTheLibraryWouldNotCheckTheName) {
  const TlsSettings full{.mode = TlsMode::verify_full};
  for (const char* host : {"127.0.0.1", "::1", "/run/mysqld/mysqld.sock"}) {
    EXPECT_THROW(check_name_can_be_verified(full, host, 30400), Failure);
    EXPECT_NO_THROW(check_name_can_be_verified(full, host, 30320));
    EXPECT_NO_THROW(check_name_can_be_verified({.mode = TlsMode::verify_ca}, host, 30400));
  }
  EXPECT_NO_THROW(check_name_can_be_verified(full, "localhost", 30400));
}

}  // namespace
}  // namespace tailrace::mysql
