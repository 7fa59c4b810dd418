#include "mysql/catalog/visibility.h"

#include <gmock/gmock.h>

namespace tailrace::mysql {
namespace {

TEST(OwnedTransactions, KeepTheirSourceAndTag) {
  EXPECT_THAT(owned_transactions("a-1:5#9:6#10,\nb-2:blue:5#11"),
              testing::ElementsAre("a-1:5#9", "a-1:6#10", "b-2:blue:5#11"));
  EXPECT_THAT(owned_transactions(""), testing::IsEmpty());
}

}  // namespace
}  // namespace tailrace::mysql
