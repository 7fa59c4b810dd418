#include "pipeline/tables/transitions.h"

#include <gmock/gmock.h>

#include "state/state_codec.h"

namespace tailrace::table_event {
namespace {

using testing::ElementsAre;
using testing::Field;

const TableName name{"s", "t"};
const Facts facts{.id = "1", .key = {"id"}};
const Begun begun{name, facts};

State after(const TableEvents& events, State state = {}) {
  apply_events(events, state);
  return state;
}

TableState table_after(const TableEvents& events) {
  return after(events).tables().at(name);
}

Requested request(Request::Kind kind, const std::string& id) {
  return {{kind, id, {name}}};
}

TEST(Transitions, KeepOneRepairWaitingBehindOneThatHasBegun) {
  const Changed stale{name, facts, "it is back"};
  const State waiting = after({begun, stale, stale});
  const std::vector<Job>& jobs = waiting.tables().at(name).jobs;
  ASSERT_EQ(jobs.size(), 1);
  EXPECT_EQ(after({JobBegun{name, jobs[0].id}, stale, stale}, waiting).tables().at(name).jobs.size(), 2);
}

TEST(Transitions, ABackfillDoesNotCoverWhatCameAfterItsTruncateEvent) {
  const State repairing = after({begun, Changed{name, facts, "it is back"}});
  const std::string id = repairing.tables().at(name).jobs.at(0).id;
  const State state = after({JobAdvanced{name, {.id = id, .reason = "it is back"}},
                             WentStale{name, {.reason = "it was altered"}, false},
                             JobEnded{.table = name, .id = id, .ends_lag = true}},
                            repairing);
  EXPECT_EQ(state.tables().at(name).behind, "it was altered");
}

TEST(Transitions, AFirstReadDoesNotCoverAMigrationThatMayHaveRemovedKeys) {
  const State found = after({Found{name, facts}});
  const std::string id = found.tables().at(name).jobs.at(0).id;
  const WentStale filled{name, {Drift::Extent::every_row, "filled", true}, false};
  const WentStale converted{name, {Drift::Extent::some_rows, "converted", true}, false};
  const JobEnded ended{.table = name, .id = id, .ends_lag = true};
  EXPECT_EQ(after({filled, JobBegun{name, id}, ended}, found).tables().at(name).behind, "");
  EXPECT_NE(after({converted, filled, JobBegun{name, id}, ended}, found).tables().at(name).behind, "");
}

TEST(Transitions, ARepairTakesThePlaceOfABackfillThatHasNotBegun) {
  const WentStale filled{name, {Drift::Extent::every_row, "filled", true}};
  const WentStale swapped{name, {Drift::Extent::some_rows, "swapped"}};
  EXPECT_THAT(table_after({begun, filled, filled}).jobs, ElementsAre(Field(&Job::kind, Job::Kind::backfill)));
  EXPECT_THAT(table_after({begun, filled, swapped, filled}).jobs,
              ElementsAre(Field(&Job::kind, Job::Kind::repair)));
}

TEST(Transitions, ATableStaysBehindUntilAJobThatBeganLaterHasEnded) {
  const WentStale noted{.table = name, .drift = {.reason = "why"}, .is_mended = false};
  const Requested repair = request(Request::Kind::repair, "r");
  const JobEnded ended{.table = name, .id = "r", .ends_lag = true};
  EXPECT_EQ(table_after({begun, repair, noted, JobBegun{name, "r"}, ended}).behind, "");
  EXPECT_EQ(table_after({begun, repair, JobBegun{name, "r"}, noted, ended}).behind, "why");
}

TEST(Transitions, OnlyAnotherTopicIdOrdersARepair) {
  EXPECT_FALSE(has_own_repair(table_after({begun, TopicSeen{name, "a"}, TopicSeen{name, "a"}})));
  EXPECT_TRUE(has_own_repair(table_after({begun, TopicSeen{name, "a"}, TopicSeen{name, "b"}})));
}

TEST(Transitions, TheRepairOfAnInheritedTopicFollowsOnlyASnapshotAndCoversNoOtherCause) {
  const Begun snapshot{name, facts, FirstRead::snapshot};
  EXPECT_TRUE(table_after({begun, TopicInherited{name}}).jobs.empty());
  EXPECT_FALSE(has_own_repair(table_after({snapshot, TopicInherited{name}})));
  const State state = after({snapshot, TopicInherited{name}, Changed{name, facts, "it is back"}});
  EXPECT_THAT(decode_tables(encode_tables(state)).tables().at(name).jobs,
              ElementsAre(Field(&Job::only_removes_own, true), Field(&Job::only_removes_own, false)));
}

TEST(Transitions, CancelEndsBackfillsAndLeavesRepairs) {
  // The chunk that was on its way must not bring the job back.
  const TableState table =
      table_after({begun, request(Request::Kind::backfill, "b"), request(Request::Kind::repair, "r"),
                   request(Request::Kind::cancel, "c"), JobAdvanced{name, {.id = "b"}}});
  EXPECT_THAT(table.jobs, ElementsAre(Field(&Job::id, "r")));
  EXPECT_THAT(table.failures, ElementsAre(JobFailure{"b", "it was cancelled"}));
}

TEST(Transitions, CancelLeavesTheFirstReadOfANewTable) {
  EXPECT_THAT(table_after({Found{name, facts}, request(Request::Kind::cancel, "c")}).jobs,
              ElementsAre(Field(&Job::kind, Job::Kind::backfill)));
}

TEST(Transitions, ATableThatIsLostFailsItsRequestsAndIsForgottenAfterItsLastRepair) {
  const State lost = after({begun, request(Request::Kind::backfill, "b"), Lost{name}});
  const TableState& table = lost.tables().at(name);
  EXPECT_EQ(table.status, TableStatus::gone);
  EXPECT_THAT(table.failures, ElementsAre(Field(&JobFailure::id, "b")));
  ASSERT_THAT(table.jobs, ElementsAre(Field(&Job::kind, Job::Kind::repair)));

  const JobEnded ended{name, table.jobs[0].id, {}, true};
  EXPECT_THAT(after({ended}, lost).tables(), testing::IsEmpty());
  EXPECT_TRUE(after({Changed{name, facts, "it is back"}, ended}, lost).tables().at(name).is_captured());
}

TEST(Transitions, ATableThatOnlyTheLogShowsIsListedIfItsKeysMustBeDeleted) {
  EXPECT_THAT(after({Written{name, facts, false}}).tables(), testing::IsEmpty());
  EXPECT_EQ(table_after({Written{name, facts, true}}).status, TableStatus::unlisted);
  EXPECT_TRUE(has_own_repair(table_after({Written{name, facts, true}, Found{name, facts}})));
}

TEST(Transitions, OnlyTheLogReplacesADefinition) {
  Facts today = facts;
  today.definition = "today's";
  EXPECT_EQ(table_after({begun, Changed{name, today}}).definition, "today's");
  EXPECT_EQ(table_after({begun, Defined{name, "logged"}, Changed{name, today}}).definition, "logged");
}

TEST(Transitions, ADefinitionFromTheLogWaitsForItsTable) {
  Facts today = facts;
  today.definition = "today's";
  EXPECT_EQ(table_after({Found{name, today}}).definition, "today's");
  EXPECT_EQ(table_after({Defined{name, "logged", "1"}, Found{name, today}}).definition, "logged");
}

TEST(Transitions, TheDefinitionOfAReplacedTableLastsUntilTheRepairHasEnded) {
  const Facts other{.id = "2", .key = {"id"}, .definition = "new"};
  const State swapped = after({begun, Changed{name, other, "swapped"}, Defined{name, "old", "1"}});
  const TableState& table = swapped.tables().at(name);
  EXPECT_EQ(table.definition, "new");
  EXPECT_THAT(table.other_definitions, ElementsAre(testing::Pair("1", "old")));
  EXPECT_EQ(decode_tables(encode_tables(swapped)).tables(), swapped.tables());
  EXPECT_THAT(after({JobEnded{name, table.jobs.at(0).id}}, swapped).tables().at(name).other_definitions,
              testing::IsEmpty());
}

TEST(Transitions, AJobsErrorShowsUntilItGetsOn) {
  const State failed =
      after({begun, request(Request::Kind::backfill, "b"), JobPostponed{name, "b", "no room"}});
  const Job job = failed.tables().at(name).jobs.at(0);
  EXPECT_EQ(job.error, "no room");
  EXPECT_EQ(after({JobAdvanced{name, job}}, failed).tables().at(name).jobs.at(0).error, "");
}

TEST(Transitions, JobsAndRequestsSurviveBeingStored) {
  const Request asked{Request::Kind::backfill, "b", {name, {"a.b", "c\"d"}}, "v = 'é'"};
  EXPECT_EQ(decode_request(encode_request(asked)), asked);
  Facts printed = facts;
  printed.fingerprint = {
      {{"id", 1, "int", {1, 4'000'000'000}, "7", true, "redact 3"}}, 2, "s", "r", "c", "m", "f", {"v"}};
  const WentStale noted{.table = name, .drift = {.reason = "why"}, .is_mended = false};
  const State state =
      after({Begun{name, printed, FirstRead::repair}, TopicSeen{name, "a"}, noted, Requested{asked},
             JobAdvanced{name, {Job::Kind::backfill, "b", true, asked.where, {"7"}, "order", 7, 100}}});
  EXPECT_EQ(decode_tables(encode_tables(state)).tables(), state.tables());
}

}  // namespace
}  // namespace tailrace::table_event
