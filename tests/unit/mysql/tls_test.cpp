#include "mysql/client/tls.h"

#include <gmock/gmock.h>
#include "base/error.h"

namespace tailrace::mysql {
namespace {

constexpr unsigned long older = 30320;
constexpr unsigned long newer = 30400;

TlsSettings tls(TlsMode mode, const char* ca = "") {
  TlsSettings settings;
  settings.mode = mode;
  settings.ca = ca;
  return settings;
}

TEST(MysqlTls, ABuildForAnOlderClientRefusesToVerifyWithANewerOne) {
  for (const TlsSettings& verifying :
       {tls(TlsMode::verify_full), tls(TlsMode::verify_ca, "ca.pem"), tls(TlsMode::require, "ca.pem")}) {
    EXPECT_THAT([&] { check_client_library(verifying, older, newer); },
                testing::ThrowsMessage<Failure>(testing::HasSubstr("libmariadb")));
    EXPECT_NO_THROW(check_client_library(verifying, older, older + 1));
    EXPECT_NO_THROW(check_client_library(verifying, newer, newer + 1));
  }
}

TEST(MysqlTls, AConnectionThatVerifiesNothingTakesAnyClient) {
  for (const TlsMode mode : {TlsMode::disable, TlsMode::prefer, TlsMode::require})
    EXPECT_NO_THROW(check_client_library(tls(mode), older, newer));
}

}  // namespace
}  // namespace tailrace::mysql
