#include "mysql/client/tls.h"

#include <fmt/core.h>
#include <mysql.h>
#include "base/error.h"
#include "base/text.h"

namespace tailrace::mysql {
namespace {

constexpr unsigned long library_3_4 = 30400;

// These send a hash or an encrypted password over a connection without TLS.
constexpr const char* logins_without_clear_text =
    "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec";

void set_flag(MYSQL* handle, mysql_option option, bool on) {
  const my_bool value = on ? 1 : 0;
  mysql_optionsv(handle, option, &value);
}

// An empty text clears the option.
void set_text(MYSQL* handle, mysql_option option, const std::string& text) {
  mysql_optionsv(handle, option, text.empty() ? nullptr : text.c_str());
}

bool offers_tls(MYSQL* handle) {
  unsigned long capabilities = 0;
  mariadb_get_infov(handle, MARIADB_CONNECTION_SERVER_CAPABILITIES, &capabilities);
  return (capabilities & CLIENT_SSL) != 0;
}

// Has libmariadb check that the certificate comes from the CA. Version 3.3 does so whenever it has a CA file.
// Version 3.4 does so only when asked to verify the server, and then checks the name too, unless a callback
// decides in its place. A build with the headers of 3.3 cannot set that, so under 3.4 it checks both.
void verify_chain(MYSQL* handle) {
  if (mysql_get_client_version() < library_3_4) return;
  set_flag(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, true);
#if MARIADB_PACKAGE_VERSION_ID >= 30400
  static thread_local const MYSQL* connecting = nullptr;
  connecting = handle;
  int (*const is_untrusted)(void*, unsigned) = [](void* /*session*/, unsigned /*checks*/) {
    return connecting->net.tls_verify_status == MARIADB_TLS_VERIFY_OK ? 0 : 1;
  };
  mysql_optionsv(handle, MARIADB_OPT_TLS_VERIFICATION_CALLBACK, is_untrusted);
#endif
}

}  // namespace

bool apply_tls_mode(MYSQL* handle, const TlsSettings& tls) {
  const bool needs_tls = tls.mode != TlsMode::disable && tls.mode != TlsMode::prefer;
  // libmariadb must not be asked for TLS if the server has none. It would go on in plain text, take the
  // connection for a secure one, and send the password as it is.
  const bool uses_tls = tls.mode != TlsMode::disable && offers_tls(handle);
  if (needs_tls && !uses_tls) return false;

  const TlsSettings files = uses_tls ? tls : TlsSettings();
  set_text(handle, MYSQL_OPT_SSL_CA, files.ca);
  set_text(handle, MYSQL_OPT_SSL_CERT, files.cert);
  set_text(handle, MYSQL_OPT_SSL_KEY, files.key);
  set_flag(handle, MYSQL_OPT_SSL_ENFORCE, uses_tls);
  set_flag(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, tls.mode == TlsMode::verify_full);
  // As in libpq, a CA file is checked in every mode. The configuration demands one for verify-ca.
  if (tls.mode != TlsMode::verify_full && !files.ca.empty()) verify_chain(handle);
  if (!needs_tls) set_text(handle, MARIADB_OPT_RESTRICTED_AUTH, logins_without_clear_text);
  return true;
}

void check_name_can_be_verified(const TlsSettings& tls, std::string_view host,
                                unsigned long library_version) {
  const bool is_local = host == "127.0.0.1" || host == "::1" || host.starts_with('/');
  if (tls.mode != TlsMode::verify_full || !is_local || library_version < library_3_4) return;
  throw Failure(
      fmt::format("source.tls.mode is verify-full, but this libmariadb does not check the name in the "
                  "certificate of a server at {}",
                  printable(host)),
      "set source.host to a name that the certificate has, such as localhost; or set the mode to verify-ca");
}

}  // namespace tailrace::mysql
