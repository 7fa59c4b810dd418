#pragma once

#include <string_view>
#include "config/settings.h"

struct st_mysql;  // NOLINT(readability-identifier-naming): libmariadb's name.

// Translates source.tls into libmariadb's options.
namespace tailrace::mysql {

// As a CA file, this makes every TLS handshake fail. Together with the option to verify the server, it keeps
// a connection from logging in until apply_tls_mode() has replaced both.
inline constexpr const char* ca_that_trusts_nobody = "/dev/null";

// Sets all of the handle's TLS options, and limits the login methods to those that the mode allows. Call it
// on the connecting thread, after the server's greeting is read and before it is answered. Returns false if
// the mode needs TLS and the server does not offer it.
bool apply_tls_mode(st_mysql* handle, const TlsSettings& tls);

// From 3.4 on, libmariadb does not check the name in the certificate of a server at a loopback address or a
// socket. This throws Failure if `tls` asks for that check. Version 3.4.5 is given as 30405.
void check_name_can_be_verified(const TlsSettings& tls, std::string_view host, unsigned long library_version);

}  // namespace tailrace::mysql
