#include "failover/election.h"

#include <gmock/gmock.h>

namespace tailrace {
namespace {

using Role = ServerRole::Kind;

HostAnswer host_is(const std::string& name, Role kind) {
  return {.address = name, .role = ServerRole{kind, name}};
}

HostAnswer host_is_down(const std::string& name) {
  return {.address = name, .error = Outage("refused")};
}

std::string winner_of(const std::vector<HostAnswer>& answers) {
  try {
    return answers[elect(answers)].address;
  } catch (const Error& error) {
    return (error.kind() == ErrorKind::outage ? "wait: " : "stop: ") + std::string(error.what());
  }
}

TEST(Election, TakesThePrimary) {
  EXPECT_EQ(winner_of({host_is_down("a"), host_is("b", Role::standby), host_is("c", Role::primary), {"d"}}),
            "c");
  EXPECT_EQ(winner_of({host_is("a", Role::writable_replica), host_is("b", Role::primary)}), "b");
}

TEST(Election, NeverTakesAReplicaThoughItIsWritable) {
  for (const HostAnswer& other : {host_is_down("a"), host_is("a", Role::standby), HostAnswer{"a"}})
    EXPECT_THAT(winner_of({other, host_is("b", Role::writable_replica)}), testing::StartsWith("wait: none"));
  const std::vector<HostAnswer> demoted{host_is("a", Role::writable_replica), host_is_down("b")};
  EXPECT_EQ(why_deposed(demoted, 0, {Role::primary, "a"}), "a is no longer the primary");
}

TEST(Election, WaitsWhileNoneOrTwoHaveIt) {
  EXPECT_THAT(winner_of({host_is_down("a"), host_is("b", Role::standby)}), testing::StartsWith("wait: none"));
  EXPECT_THAT(winner_of({host_is("a", Role::primary), host_is("b", Role::primary)}),
              testing::StartsWith("wait: a and b both"));
}

TEST(Election, StopsOnlyIfNoHostCanRecoverByItself) {
  const HostAnswer broken{.address = "a", .error = Failure("no password file")};
  EXPECT_THAT(winner_of({broken, broken}), testing::StartsWith("stop"));
  EXPECT_THAT(winner_of({broken, host_is_down("b")}), testing::StartsWith("wait"));
}

TEST(Election, AHostIsDeposedByWordsAndNeverBySilence) {
  const auto why = [](const std::vector<HostAnswer>& answers) {
    return why_deposed(answers, 0, {Role::primary, "a"}).value_or("");
  };
  EXPECT_EQ(why({host_is_down("a"), host_is("b", Role::writable_replica)}), "");
  EXPECT_EQ(why({host_is("a", Role::primary), host_is("a", Role::primary)}), "");
  EXPECT_EQ(why({host_is("a", Role::standby), host_is_down("b")}), "a is no longer the primary");
  EXPECT_THAT(why({host_is_down("a"), host_is("b", Role::primary)}),
              testing::HasSubstr("now b is a primary"));
  EXPECT_THAT(why({host_is("c", Role::primary), host_is_down("b")}), testing::HasSubstr("replaced"));
}

}  // namespace
}  // namespace tailrace
