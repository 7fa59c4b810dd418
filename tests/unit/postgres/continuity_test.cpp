#include "postgres/position/continuity.h"

#include <gmock/gmock.h>

#include "postgres/catalog/server.h"

namespace tailrace::postgres {
namespace {

std::string verdict(const Findings& findings) {
  return findings.empty() ? "sound" : findings.front().text;
}

std::string verdict_on(const ServerIdentity& server, const char* timeline, const char* position) {
  return verdict(
      check_identity(server, {.system_id = "7", .timeline = timeline, .database = "db"}, Lsn::of(position)));
}

TEST(Continuity, FollowsANewTimelineOnlyIfItForkedAtOrAfterThePosition) {
  const ServerIdentity promoted{"7", "4", "db", Lsn::of("0/900"),
                                "1\t0/300\tno recovery target\n\n3\t0/500\tx\n"};
  EXPECT_EQ(verdict_on(promoted, "1", "0/300"), "sound");
  EXPECT_EQ(verdict_on(promoted, "3", "0/400"), "sound");
  EXPECT_THAT(verdict_on(promoted, "1", "0/301"), testing::HasSubstr("left timeline 1 at 0/300"));
  EXPECT_THAT(verdict_on(promoted, "2", "0/100"), testing::HasSubstr("does not descend"));
}

TEST(Continuity, ATimelineOfTheSameNumberMustHaveBegunAtTheSamePoint) {
  const SourceMetadata metadata{
      .system_id = "7", .timeline = "2", .database = "db", .timeline_begun = "0/300"};
  const auto on = [&](const char* timeline, const char* history, const char* position) {
    return verdict(
        check_identity({"7", timeline, "db", Lsn::of("0/900"), history}, metadata, Lsn::of(position)));
  };
  EXPECT_EQ(on("2", "1\t0/300\tx\n", "0/400"), "sound");
  EXPECT_EQ(on("2", "1\t0/200\tx\n", "0/200"), "sound");
  EXPECT_THAT(on("2", "1\t0/200\tx\n", "0/400"), testing::HasSubstr("another promotion"));
  EXPECT_THAT(on("3", "1\t0/200\tx\n2\t0/500\tx\n", "0/400"), testing::HasSubstr("another promotion"));
}

TEST(Continuity, RefusesAnotherClusterOrARestoredOne) {
  EXPECT_THAT(verdict_on({"8", "1", "db", Lsn::of("0/900")}, "1", "0/1"),
              testing::HasSubstr("another PostgreSQL cluster"));
  EXPECT_THAT(verdict_on({"7", "1", "db", Lsn::of("0/900")}, "1", "0/901"),
              testing::HasSubstr("ends at 0/900"));
}

TEST(Continuity, WaitsOnlyForAStandbyThatIsMerelyBehind) {
  const SourceMetadata metadata{.system_id = "7", .timeline = "2", .database = "db"};
  const auto waits_for = [&](const char* system, const char* timeline, const char* history, Lsn replayed) {
    return may_yet_reach({system, timeline, "db", replayed, history}, metadata, replayed, Lsn::of("0/500"));
  };
  EXPECT_TRUE(waits_for("7", "2", "1\t0/200\tx\n", Lsn::of("0/400")));
  EXPECT_TRUE(waits_for("7", "1", "", Lsn::of("0/100")));
  EXPECT_FALSE(waits_for("7", "1", "", Lsn::of("0/600")));
  EXPECT_FALSE(waits_for("8", "2", "1\t0/200\tx\n", Lsn::of("0/400")));
  EXPECT_FALSE(waits_for("7", "3", "1\t0/200\tx\n2\t0/300\tx\n", Lsn::of("0/400")));
}

TEST(Continuity, AcceptsASlotOnlyAtOrBehindThePosition) {
  const Slot slot{.database = "db", .plugin = "pgoutput", .confirmed = Lsn{100}};
  EXPECT_EQ(verdict(check_slot(slot, "s", "db", Lsn{100})), "sound");
  EXPECT_THAT(verdict(check_slot(slot, "s", "db", Lsn{99})), testing::HasSubstr("gap"));
}

TEST(SynchronousStandbys, AreMatchedByWholeNameOrWildcard) {
  for (const char* names : {"*", "ANY 1 (a, *)", "FIRST 2(\"Tailrace\",b)", "a,tailrace"}) {
    EXPECT_TRUE(names_standby(names, "tailrace")) << names;
  }
  for (const char* names : {"", "tailrace2", "ANY 1 (a, b)"})
    EXPECT_FALSE(names_standby(names, "tailrace")) << names;
}

}  // namespace
}  // namespace tailrace::postgres
