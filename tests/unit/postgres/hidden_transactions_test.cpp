#include <gtest/gtest.h>

#include "base/byte_reader.h"
#include "postgres/catalog/visibility.h"

namespace tailrace::postgres {
namespace {

TEST(HiddenTransactions, AreThoseRunningAndThoseNotYetBegun) {
  const HiddenTransactions hidden("100:110:100,105");
  for (const std::uint32_t xid : {100, 105, 110, 111}) EXPECT_TRUE(hidden.hides(xid)) << xid;
  for (const std::uint32_t xid : {99, 101, 109}) EXPECT_FALSE(hidden.hides(xid)) << xid;
}

TEST(HiddenTransactions, CompareAcrossAnEpoch) {
  const HiddenTransactions hidden("4294967290:4294967301:4294967290,4294967299");
  for (const std::uint32_t xid : {4294967290U, 3U, 5U, 1000U}) EXPECT_TRUE(hidden.hides(xid)) << xid;
  for (const std::uint32_t xid : {4294967289U, 4294967295U, 4U}) EXPECT_FALSE(hidden.hides(xid)) << xid;
}

TEST(HiddenTransactions, RefuseOtherText) {
  for (const char* bad : {"", "1", "1:x:", "1::"}) EXPECT_THROW(HiddenTransactions{bad}, Malformed) << bad;
}

}  // namespace
}  // namespace tailrace::postgres
