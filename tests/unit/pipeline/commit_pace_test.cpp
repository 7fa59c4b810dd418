#include "pipeline/commit/commit_pace.h"

#include <gtest/gtest.h>

namespace tailrace {
namespace {

TEST(CommitPace, FollowsTheQuickestCommitWithinItsBounds) {
  CommitPace pace(Milliseconds(200));
  EXPECT_EQ(pace.interval(), Milliseconds(200));
  pace.note_commit(Milliseconds(5000));
  EXPECT_EQ(pace.interval(), Milliseconds(1000));
  pace.note_commit(Milliseconds(65));
  EXPECT_EQ(pace.interval(), Milliseconds(650));
  pace.note_commit(Milliseconds(3));
  pace.note_commit(Milliseconds(5000));
  EXPECT_EQ(pace.interval(), Milliseconds(200));
}

}  // namespace
}  // namespace tailrace
