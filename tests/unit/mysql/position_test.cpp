#include <random>
#include <set>
#include "fake_server.h"
#include "mysql/position/continuity.h"

namespace tailrace::mysql {
namespace {

LogPosition position_of(const std::string& text) {
  return LogPosition::of({text});
}

std::string continuity_problem(const std::string& position, const RetainedLog& log) {
  const Findings findings = check_continuity(position_of(position), log);
  return findings.empty() ? "" : findings.front().text;
}

TEST(GtidSet, ReadsWhatTheServerPrints) {
  const auto set = GtidSet::parse(first_uuid + ":4-5:1-3:9:Tag:2,\n2AAAAAAA-0000-0000-0000-000000000000:7");
  ASSERT_TRUE(set);
  EXPECT_EQ(set->text(),
            first_uuid + ":1-5:9," + first_uuid + ":tag:2,2aaaaaaa-0000-0000-0000-000000000000:7");
  EXPECT_EQ(GtidSet::decode(set->encoded()), set);
  EXPECT_EQ(GtidSet::parse(""), GtidSet());
}

TEST(GtidSet, RefusesWhatIsNotOne) {
  for (const std::string tail : {"", ":0", ":5-4", ":1-", ":tag", ":9223372036854775807", "1:1"}) {
    EXPECT_EQ(GtidSet::parse(first_uuid + tail), std::nullopt) << tail;
  }
}

TEST(GtidSet, AgreesWithASetOfNumbers) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto fill = [&](GtidSet& set, std::set<std::uint64_t>& model, unsigned intervals) {
      for (; intervals > 0; --intervals) {
        const std::uint64_t first = random() % 30 + 1;
        const std::uint64_t last = first + random() % 5;
        set.add({}, first, last);
        for (std::uint64_t number = first; number <= last; ++number) model.insert(number);
      }
    };
    GtidSet a;
    GtidSet b;
    std::set<std::uint64_t> in_a;
    std::set<std::uint64_t> in_b;
    fill(a, in_a, 10);
    fill(b, in_b, seed % 4);
    GtidSet rest;
    for (const std::uint64_t number : in_a) {
      if (!in_b.contains(number)) rest.add({}, number);
    }
    EXPECT_EQ(a.without(b), rest);
    EXPECT_EQ(a.contains(b), std::ranges::includes(in_a, in_b));
    EXPECT_EQ(GtidSet::parse(a.text()), a);
    EXPECT_EQ(GtidSet::decode(a.encoded()), a);
  }
}

TEST(LogPosition, EveryStoredFormReadsBackUnchanged) {
  for (const std::string& text : std::vector<std::string>{
           "gtids= server=s", "gtids=" + first_uuid + ":1-4:9 file=b.000002:157 begun=17 server=s",
           "domains=0-1-5,3-2-1 server=1",
           "file=my%20log%25.000001:5000000000 server=s xa=61..1@b.000001:4"}) {
    EXPECT_EQ(position_of(text).stored().text, text);
  }
}

TEST(LogPosition, AnotherSourcesPositionIsRefused) {
  for (const std::string text : {"16/B374D848", "", "file=b.000001:4", "gtids=x", "gtids= new=1"}) {
    EXPECT_THROW(position_of(text), Failure) << text;
  }
}

TEST(LogPosition, StoresOnlyTheOldestPreparedTransactions) {
  LogPosition position{.gtids = GtidSet()};
  for (std::uint64_t i = 0; i < 100; ++i) position.prepared[std::to_string(i)] = {"b.000001", 1000 - i};
  const auto stored = LogPosition::of(position.stored()).prepared;
  EXPECT_EQ(stored.size(), LogPosition::prepared_stored_max);
  EXPECT_TRUE(stored.contains("99"));
}

TEST(LogPosition, FilesAreOrderedByNumberAndOnlyOnOneServer) {
  const LogPosition early = position_of("file=b.999999:900 server=s");
  EXPECT_TRUE(position_of("file=b.1000000:4 server=s").contains(early));
  EXPECT_FALSE(early.contains(position_of("file=b.1000000:4 server=s")));
  EXPECT_FALSE(position_of("file=b.1000000:4 server=t").contains(early));
}

TEST(LogPosition, MariadbsNumbersAreComparedOnlyWithinOneServer) {
  EXPECT_TRUE(position_of("domains=0-1-9").contains(position_of("domains=0-1-5")));
  EXPECT_FALSE(position_of("domains=0-1-9").contains(position_of("domains=0-2-5")));
  EXPECT_FALSE(position_of("domains=0-1-9").contains(position_of("domains=0-1-5,1-1-1")));
}

TEST(LogPosition, AStartIsOfAnyOfThreeKinds) {
  EXPECT_TRUE(LogPosition::parse_start(first_uuid + ":1-4")->gtids);
  EXPECT_TRUE(LogPosition::parse_start("0-1-5")->domains);
  EXPECT_EQ(LogPosition::parse_start("mysql-bin.000003:157")->place, (FilePlace{"mysql-bin.000003", 157}));
  for (const char* text : {" ", "16/B374D848", "b.000003:0", "0-1-5,0-2-6"})
    EXPECT_FALSE(LogPosition::parse_start(text));
}

TEST(Continuity, GtidsMustLieBetweenThePurgedAndTheExecuted) {
  const std::string gtids = "gtids=" + first_uuid;
  const RetainedLog log{.end = position_of(gtids + ":1-9"), .purged = *GtidSet::parse(first_uuid + ":1-4")};
  EXPECT_EQ(continuity_problem(gtids + ":1-4:7", log), "");
  EXPECT_THAT(continuity_problem(gtids + ":1:3-9", log), HasSubstr(":2 were purged"));
  EXPECT_THAT(continuity_problem(gtids + ":1-10", log), HasSubstr("lacks"));
}

TEST(Continuity, MariadbMustHaveLoggedEveryDomain) {
  const RetainedLog log{.end = position_of("domains=0-2-9"), .binlog_state = "0-1-5,0-2-9"};
  EXPECT_EQ(continuity_problem("domains=0-1-4", log), "");
  EXPECT_THAT(continuity_problem("domains=0-1-6", log), HasSubstr("0-1-6"));
  EXPECT_THAT(continuity_problem("domains=0-2-9,1-1-1", log), HasSubstr("1-1-1"));
}

TEST(Continuity, TheFilesShowAResetLogThatOutgrewTheGtids) {
  const std::string gtids = "gtids=" + first_uuid + ":1-5 ";
  const RetainedLog log{
      .end = position_of(gtids + "server=s"), .files = {{"b.000002", 100}}, .file_begun_s = 7};
  for (const char* place : {"file=b.000003:4", "file=b.000002:101", "file=b.000002:100 begun=6"}) {
    EXPECT_THAT(continuity_problem(gtids + place + " server=s", log), HasSubstr("gap")) << place;
    EXPECT_EQ(continuity_problem(gtids + place + " server=t", log), "") << place;
  }
  EXPECT_EQ(continuity_problem(gtids + "file=b.000001:900 server=s", log), "");
  EXPECT_EQ(continuity_problem(gtids + "file=b.000002:100 begun=7 server=s", log), "");
}

TEST(Continuity, APlaceMustBeInThisServersFiles) {
  const RetainedLog log{.end = position_of("file=b.000003:50 server=s"),
                        .files = {{"b.000002", 100}, {"b.000003", 50}}};
  EXPECT_EQ(continuity_problem("file=b.000002:100 server=s", log), "");
  EXPECT_THAT(continuity_problem("file=b.000002:100 server=t", log), HasSubstr("server t"));
  EXPECT_THAT(continuity_problem("file=b.000001:100 server=s", log), HasSubstr("purged"));
  EXPECT_THAT(continuity_problem("file=b.000003:51 server=s", log), HasSubstr("ends before"));
  EXPECT_EQ(bytes_after(position_of("file=b.000002:90 server=s"), log), 60U);
  EXPECT_EQ(bytes_after(position_of("file=b.000002:90 server=t"), log), std::nullopt);
}

}  // namespace

}  // namespace tailrace::mysql
