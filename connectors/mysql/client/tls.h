#pragma once

#include <optional>
#include <string_view>
#include "config/settings.h"

struct ssl_st;    // NOLINT(readability-identifier-naming): OpenSSL's name.
struct st_mysql;  // NOLINT(readability-identifier-naming): the C client's name.

// What source.tls means for the C client.
namespace tailrace::mysql {

void configure_tls(st_mysql* handle, const TlsSettings& tls);
// Takes that back, before the greeting is answered.
void do_without_tls(st_mysql* handle);

// Nothing while too little of it has come. An error in its place offers nothing, and is followed by nothing.
std::optional<bool> offers_tls(std::string_view greeting);

// A `ca` is heeded in any mode.
bool verifies_server(const TlsSettings& tls);
// Connector/C 3.4 verifies by the mode only through a callback, which a build with older headers lacks. It
// has the same soname, so an upgrade can put it under such a build: this throws then. 3.4.5 is 30405.
void check_client_library(const TlsSettings& tls, unsigned long built_with, unsigned long loaded);
// Null if the server's certificate is trusted and, under verify-full, is for `host`.
const char* certificate_fault(const ssl_st* session, TlsMode mode, const char* host);

}  // namespace tailrace::mysql
