#include "kafka/auth/token.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"

namespace tailrace::kafka {
namespace {

constexpr std::int64_t now_ms = 1'000'000;

// {"sub":"a>>>???","exp":2000}, whose encoding has both of base64url's own characters.
const std::string jwt = "e30.eyJzdWIiOiJhPj4-Pz8_IiwiZXhwIjoyMDAwfQ.c2ln";

std::string reason_for(const std::string& output) {
  try {
    parse_token(output, now_ms);
  } catch (const Outage& reason) {
    return reason.what();
  }
  return "accepted";
}

TEST(Token, AJwtGivesItsExpiryAndSubject) {
  const Token token = parse_token(" " + jwt + "\r\n", now_ms);
  EXPECT_EQ(token.value, jwt);
  EXPECT_EQ(token.expires_at_ms, 2'000'000);
  EXPECT_EQ(token.subject, "a>>>???");
}

TEST(Token, JsonGivesAnOpaqueTokenItsExpiry) {
  EXPECT_EQ(parse_token(R"({"token": "x", "expires_at_ms": 1234567})", now_ms).expires_at_ms, 1'234'567);
  const Token token =
      parse_token(R"({"access_token": "x", "expires_in": "60", "extensions": {"a": "b"}})", now_ms);
  EXPECT_EQ(token.value, "x");
  EXPECT_EQ(token.expires_at_ms, 1'060'000);
  EXPECT_THAT(token.extensions, ::testing::ElementsAre(::testing::Pair("a", "b")));
}

TEST(Token, TheEarliestExpiryCounts) {
  EXPECT_EQ(parse_token(R"({"expires_in": 5, "token": ")" + jwt + "\"}", now_ms).expires_at_ms, 1'005'000);
  EXPECT_EQ(parse_token(R"({"expires_in": 5000, "token": ")" + jwt + "\"}", now_ms).expires_at_ms, 2'000'000);
  EXPECT_EQ(parse_token(R"({"expires_in": 1e300, "token": "x"})", now_ms).expires_at_ms,
            now_ms + 31'536'000'000);
}

TEST(Token, BadOutputIsRefusedAndNotQuoted) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\n", "nothing"},
      {"QQQ", "neither"},
      {"Q.Q.Q", "neither"},
      {"Q..", "neither"},
      {"Q.!!!!.Q", "neither"},
      {"Bearer QQQ", "one word"},
      {"QQQ\nQQQ", "one word"},
      {R"({"token": "QQQ)", "no valid JSON"},
      {R"({"token": ["QQQ"]})", "no valid JSON"},
      {"{\"a\":" + std::string(60'000, '['), "no valid JSON"},
      {R"({"token": "Q\u0001Q", "expires_in": 9})", "one word"},
      {R"({"token": "QQQ", "expires_in": "QQQ"})", "not a number"},
      {R"({"token": "QQQ", "expires_in": -1e300})", "expired"},
      {R"({"token": "QQQ", "expires_at_ms": 2000})", "expired"},
      {R"({"token": "QQQ", "expires_in": 9, "extensions": "QQQ"})", "not an object"},
      {R"({"token": "QQQ", "expires_in": 9, "extensions": {"auth": "QQQ"}})", "name of an extension"},
      {R"({"token": "QQQ", "expires_in": 9, "extensions": {"QQQ": 1}})", "an extension is not"}};
  for (const auto& [output, words] : cases) {
    EXPECT_THAT(reason_for(output), AllOf(::testing::HasSubstr(words), Not(::testing::HasSubstr("Q"))));
  }
}

}  // namespace
}  // namespace tailrace::kafka
