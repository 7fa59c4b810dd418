#include "pipeline/tables/jobs.h"

#include <gmock/gmock.h>

#include "state/state_codec.h"

namespace tailrace {
namespace {

const TableName keyed_name{"s", "t"};

State state_with_table() {
  State state;
  state.edit_tables()[keyed_name].key = {"id"};
  return state;
}

TEST(Jobs, KeepOneRepairWaitingBehindOneThatMayHaveBegun) {
  TableState table{.key = {"id"}};
  for (int i = 0; i < 5; ++i) mark_stale(table);
  EXPECT_EQ(table.jobs.size(), 2);
}

TEST(Jobs, CancelEndsBackfillsAndLeavesRepairs) {
  State state = state_with_table();
  take_request(state, {Request::Kind::backfill, "b", {keyed_name}});
  take_request(state, {Request::Kind::repair, "r", {keyed_name}});
  take_request(state, {Request::Kind::cancel, "c", {keyed_name}});
  // The chunk that was on its way must not bring the job back.
  update_job(state, keyed_name, "b", [](Job&) { FAIL(); });

  const TableState& table = state.tables().at(keyed_name);
  EXPECT_THAT(table.jobs, testing::ElementsAre(testing::Field(&Job::id, "r")));
  EXPECT_THAT(table.failures, testing::ElementsAre(JobFailure{"b", "it was cancelled"}));
}

TEST(Jobs, CancelLeavesTheFirstReadOfANewTable) {
  State state = state_with_table();
  state.edit_tables().at(keyed_name).jobs.push_back({.kind = Job::Kind::backfill, .id = "first"});
  take_request(state, {Request::Kind::cancel, "c", {keyed_name}});
  EXPECT_NE(find_job(state.tables(), keyed_name, "first"), nullptr);
}

TEST(Jobs, AndRequestsSurviveBeingStored) {
  const Request request{Request::Kind::backfill, "b", {keyed_name, {"a.b", "c\"d"}}, "v = 'é'"};
  EXPECT_EQ(decode_request(encode_request(request)), request);

  State state = state_with_table();
  take_request(state, request);
  update_job(state, keyed_name, "b",
             [](Job& job) { job = {job.kind, job.id, true, job.where, {"7"}, "order", 7, 100}; });
  EXPECT_EQ(decode_tables(encode_tables(state)).tables(), state.tables());
}

}  // namespace
}  // namespace tailrace
