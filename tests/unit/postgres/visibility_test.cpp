#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/byte_reader.h"
#include "postgres/catalog/visibility.h"

namespace tailrace::postgres {
namespace {

TEST(InvisibleTransactions, AreThoseRunningAndThoseNotYetBegun) {
  const InvisibleTransactions invisible("100:110:100,105");
  for (const std::uint32_t xid : {100, 105, 110, 111}) EXPECT_TRUE(invisible.contains(xid)) << xid;
  for (const std::uint32_t xid : {99, 101, 109}) EXPECT_FALSE(invisible.contains(xid)) << xid;
}

TEST(InvisibleTransactions, CompareAcrossAnEpoch) {
  const InvisibleTransactions invisible("4294967290:4294967301:4294967290,4294967299");
  for (const std::uint32_t xid : {4294967290U, 3U, 5U, 1000U}) EXPECT_TRUE(invisible.contains(xid)) << xid;
  for (const std::uint32_t xid : {4294967289U, 4294967295U, 4U}) EXPECT_FALSE(invisible.contains(xid)) << xid;
}

TEST(InvisibleTransactions, RefuseOtherText) {
  for (const char* bad : {"", "1", "1:x:", "1::"}) EXPECT_THROW(InvisibleTransactions{bad}, Malformed) << bad;
}

std::function<std::string()> snapshot_of(std::string text) {
  return [text = std::move(text)] { return text; };
}

TEST(StreamedTransactions, EachReaderWaitsOnlyForThoseBeforeItsOwnMark) {
  StreamedTransactions streamed;
  streamed.note(100);
  const auto early = streamed.mark();
  streamed.note(101);
  streamed.note(102);
  const auto late = streamed.mark();

  EXPECT_TRUE(streamed.are_visible(snapshot_of("101:103:101"), early));
  EXPECT_FALSE(streamed.are_visible(snapshot_of("101:103:101"), late));
  EXPECT_TRUE(streamed.are_visible(snapshot_of("103:103:"), late));
  EXPECT_EQ(streamed.size(), 0);
}

TEST(StreamedTransactions, ASlowReadersOldSnapshotDoesNotExcuseLaterTransactions) {
  StreamedTransactions streamed;
  streamed.note(100);
  StreamedTransactions::Mark late = 0;
  // While one reader's query is under way, the stream goes on and another reader prunes the list.
  const auto slow_snapshot = [&] {
    streamed.note(101);
    streamed.note(102);
    late = streamed.mark();
    EXPECT_FALSE(streamed.are_visible(snapshot_of("102:103:102"), late));
    return std::string("100:101:100");
  };
  EXPECT_TRUE(streamed.are_visible(slow_snapshot, streamed.mark()));
  EXPECT_FALSE(streamed.are_visible(snapshot_of("102:103:102"), late));
}

TEST(StreamedTransactions, ReadersOnSeveralThreadsNeverRunAheadOfTheServer) {
  constexpr std::uint32_t transactions = 2000;
  StreamedTransactions streamed;
  std::atomic<std::uint32_t> visible = 0;  // The transactions are numbered from 0, as their marks are.
  const auto take_snapshot = [&] {
    const std::string bound = std::to_string(visible.load());
    return bound + ':' + bound + ':';
  };
  const auto read = [&](const std::stop_token& /*stop*/) {
    for (StreamedTransactions::Mark mark = 0; mark < transactions;) {
      mark = streamed.mark();
      while (!streamed.are_visible(take_snapshot, mark)) std::this_thread::yield();
      EXPECT_GE(visible.load(), mark);
    }
  };
  const std::array readers{std::jthread(read), std::jthread(read), std::jthread(read)};
  for (std::uint32_t xid = 0; xid < transactions; ++xid) {
    streamed.note(xid);
    if (xid % 10 == 9) visible = xid + 1;
  }
}

}  // namespace
}  // namespace tailrace::postgres
