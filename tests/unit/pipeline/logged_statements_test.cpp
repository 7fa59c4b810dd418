#include "pipeline/tables/logged_statements.h"

#include <gmock/gmock.h>

#include "pipeline/tables/transitions.h"
#include "state/state_codec.h"

namespace tailrace {
namespace {

class LoggedStatements : public testing::Test {
 protected:
  LoggedStatements() { state_.edit_tables()[name_].key = {"id"}; }

  // Each event is followed by a restart.
  void apply(const TableEvent& event) {
    apply_events({event}, state_);
    state_ = decode_tables(encode_tables(state_));
  }
  void suspect(std::vector<std::string> unless_logged, bool is_mended) {
    apply(table_event::WentStale{name_, {.unless_logged = std::move(unless_logged)}, is_mended, false});
  }
  void truncate(std::uint64_t xid) { apply(table_event::Truncated{name_, xid}); }
  bool has_work() const { return !state_.tables().at(name_).behind.empty() || has_jobs(state_.tables()); }

 private:
  const TableName name_{"public", "t"};
  State state_;
};

TEST_F(LoggedStatements, ExplainADriftWhetherTheyComeBeforeOrAfterIt) {
  for (const bool is_mended : {false, true}) {
    const std::uint64_t xid = is_mended ? 10 : 20;
    truncate(xid);
    suspect({truncate_statement(xid)}, is_mended);
    EXPECT_FALSE(has_work());

    suspect({truncate_statement(xid + 1)}, is_mended);
    suspect({truncate_statement(xid + 2)}, is_mended);
    truncate(xid + 1);
    EXPECT_TRUE(has_work());
    truncate(xid + 2);
    EXPECT_FALSE(has_work());
  }
}

TEST_F(LoggedStatements, DoNotEndAJobThatHasGainedAnotherCause) {
  suspect({truncate_statement(1)}, true);
  suspect({}, true);
  truncate(1);
  EXPECT_TRUE(has_work());
}

TEST_F(LoggedStatements, LeaveATableBehindThatHadAnotherCause) {
  suspect({}, false);
  suspect({truncate_statement(1)}, false);
  truncate(1);
  EXPECT_TRUE(has_work());
}

}  // namespace
}  // namespace tailrace
