#include "mysql/client/tls.h"

#include <mysql.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include "base/byte_reader.h"
#include "base/error.h"

namespace tailrace::mysql {
namespace {

void set_flag(MYSQL* handle, mysql_option option, bool on) {
  const my_bool value = on ? 1 : 0;
  mysql_optionsv(handle, option, &value);
}

}  // namespace

void configure_tls(MYSQL* handle, const TlsSettings& tls) {
  set_flag(handle, MYSQL_OPT_SSL_ENFORCE, tls.mode != TlsMode::disable);
  set_flag(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, tls.mode == TlsMode::verify_full);
  if (tls.mode == TlsMode::disable || tls.mode == TlsMode::prefer) {
    mysql_optionsv(handle, MARIADB_OPT_RESTRICTED_AUTH,
                   "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec");
  }
  if (tls.mode == TlsMode::disable) return;
  if (!tls.ca.empty()) mysql_optionsv(handle, MYSQL_OPT_SSL_CA, tls.ca.c_str());
  if (tls.cert.empty()) return;
  mysql_optionsv(handle, MYSQL_OPT_SSL_CERT, tls.cert.c_str());
  mysql_optionsv(handle, MYSQL_OPT_SSL_KEY, tls.key.c_str());
}

void do_without_tls(MYSQL* handle) {
  for (const auto option : {MYSQL_OPT_SSL_CA, MYSQL_OPT_SSL_CERT, MYSQL_OPT_SSL_KEY})
    mysql_optionsv(handle, option, nullptr);
  set_flag(handle, MYSQL_OPT_SSL_ENFORCE, false);
}

std::optional<bool> offers_tls(std::string_view greeting) {
  constexpr std::size_t header_bytes = 4;
  constexpr std::size_t thread_and_scramble_bytes = 4 + 8 + 1;
  try {
    ByteReader in(greeting);
    in.take(header_bytes);
    if (in.take_char() == '\xff') return std::nullopt;
    in.take_c_string();
    in.take(thread_and_scramble_bytes + 1);
    return (in.take_big_endian<std::uint8_t>() & (CLIENT_SSL >> 8U)) != 0;
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

bool verifies_server(const TlsSettings& tls) {
  return tls.mode == TlsMode::verify_ca || tls.mode == TlsMode::verify_full || !tls.ca.empty();
}

void check_client_library(const TlsSettings& tls, unsigned long built_with, unsigned long loaded) {
  constexpr unsigned long first_with_callback = 30400;
  if (!verifies_server(tls) || built_with >= first_with_callback || loaded < first_with_callback) return;
  throw Failure(
      "cannot verify MySQL's certificate: libmariadb is Connector/C 3.4 or later, and this tailrace was "
      "built for an older one",
      "build tailrace again with this libmariadb, or install the older one");
}

const char* certificate_fault(const SSL* session, TlsMode mode, const char* host) {
  X509* const certificate = SSL_get0_peer_certificate(session);
  if (certificate == nullptr) return "the server has shown no certificate";
  if (const long result = SSL_get_verify_result(session); result != X509_V_OK)
    return X509_verify_cert_error_string(result);
  if (mode != TlsMode::verify_full) return nullptr;
  const bool is_named = host != nullptr && (X509_check_host(certificate, host, 0, 0, nullptr) == 1 ||
                                            X509_check_ip_asc(certificate, host, 0) == 1);
  return is_named ? nullptr : "the server's certificate is for another host";
}

}  // namespace tailrace::mysql
