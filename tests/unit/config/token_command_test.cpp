#include "support.h"

namespace tailrace {
namespace {

std::string with_login(const std::string& command, const std::string& properties) {
  return with_sink("brokers: a\n  " + command + "\n  properties: {" + properties + "}");
}

TEST(TokenCommand, ChoosesTheMechanism) {
  const SinkSettings sink =
      parsed(with_login("oauth_token_command: get it", "security.protocol: sasl_ssl")).sink;
  EXPECT_EQ(sink.oauth_token_command, "get it");
  EXPECT_EQ(sink.properties.at("sasl.mechanisms"), "OAUTHBEARER");
}

TEST(TokenCommand, IsRefusedWhereNoTokenWouldBeSent) {
  const std::string command = "oauth_token_command: QQQ";
  const std::string sasl = "security.protocol: SASL_SSL, ";
  EXPECT_THAT(refusal(with_login(command, "security.protocol: SSL")),
              AllOf(HasSubstr("t.yaml:5"), HasSubstr("needs SASL"), Not(HasSubstr("QQQ"))));
  EXPECT_THAT(refusal(with_login(command, sasl + "sasl.mechanism: PLAIN")), HasSubstr("second way"));
  EXPECT_THAT(refusal(with_login(command, sasl + "sasl.oauthbearer.method: oidc")), HasSubstr("second way"));
  EXPECT_THAT(refusal(with_login("oauth_token_command: ' '", sasl)), HasSubstr("is empty"));
}

TEST(TokenCommand, IsRequiredUnlessTheLibraryGetsTheTokens) {
  const std::string bearer = "security.protocol: SASL_SSL, sasl.mechanism: OAUTHBEARER";
  EXPECT_THAT(refusal(with_login("", bearer)), HasSubstr("add sink.oauth_token_command"));
  EXPECT_NO_THROW(parsed(with_login("", bearer + ", sasl.oauthbearer.method: oidc")));
}

}  // namespace
}  // namespace tailrace
