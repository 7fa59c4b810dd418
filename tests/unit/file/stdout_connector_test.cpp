#include "file/stdout_connector.h"

#include <array>
#include <csignal>
#include <thread>

#include "base/descriptor.h"
#include "support.h"

namespace tailrace::file {
namespace {

class StdoutConnectorTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
    connector = make_stdout_connector(writer.get());
  }

  Descriptor reader;
  Descriptor writer;
  std::unique_ptr<SinkConnector> connector;
};

TEST_F(StdoutConnectorTest, DeliversMoreThanAPipeHoldsEvenAfterAStop) {
  std::string received;
  std::jthread reading([&] {
    std::array<char, 1000> block{};
    for (ssize_t count = 0; (count = ::read(reader.get(), block.data(), block.size())) > 0;) {
      received.append(block.data(), static_cast<std::size_t>(count));
    }
  });
  std::stop_source stop;
  stop.request_stop();
  EXPECT_NO_THROW(connector->open(stop.get_token())->write(batch_of(1, 10'000)));
  writer = Descriptor();
  reading.join();
  std::string expected;
  for (int i = 0; i < 10'000; ++i) expected += line_of(1);
  EXPECT_TRUE(received == expected);
}

TEST_F(StdoutConnectorTest, GivesUpOnAStalledReaderAfterAStop) {
  std::stop_source stop;
  const std::jthread stopper([&] {
    char first = 0;
    if (::read(reader.get(), &first, 1) == 1) stop.request_stop();
  });
  EXPECT_THROW(connector->open(stop.get_token())->write(batch_of(1, 100'000)), Interrupted);
}

TEST_F(StdoutConnectorTest, FailsWhenTheReaderHasGone) {
  const auto handler = std::signal(SIGPIPE, SIG_IGN);
  reader = Descriptor();
  EXPECT_THROW(connector->open({})->write(batch_of(1)), Failure);
  std::signal(SIGPIPE, handler);
}

TEST_F(StdoutConnectorTest, KeepsNoStateAndIsNeverLive) {
  const auto sink = connector->open({});
  sink->commit(state_at(1));
  EXPECT_FALSE(connector->keeps_state());
  EXPECT_FALSE(connector->is_live({}));
  EXPECT_FALSE(connector->read_state({}));
  EXPECT_FALSE(connector->open({})->stored_state());
}

}  // namespace
}  // namespace tailrace::file
