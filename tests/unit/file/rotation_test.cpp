#include "file/rotation.h"

#include <fcntl.h>

#include "support.h"

namespace tailrace::file {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class RotationTest : public InScratchFolder {
 protected:
  std::unique_ptr<SinkConnector> rotating() const { return make_file_connector(path, 2 * line_of(1).size()); }

  static void send(Sink& sink, int key) {
    sink.write(batch_of(key));
    sink.commit(state_at(key));
  }

  void copy_fixture() const {
    std::filesystem::copy(TAILRACE_SOURCE_DIR "/tests/fixtures/file-state-v2", folder);
  }
};

TEST_F(RotationTest, FinishesAFileAtTheCommitThatFillsIt) {
  const auto connector = rotating();
  const auto sink = connector->open({});
  send(*sink, 1);
  EXPECT_THAT(take_finished(), IsEmpty());
  for (int key = 2; key <= 5; ++key) send(*sink, key);
  EXPECT_THAT(take_finished(), ElementsAre(line_of(1) + line_of(2), line_of(3) + line_of(4)));
  EXPECT_EQ(contents_of(path), line_of(5));
}

TEST_F(RotationTest, KeepsTheFileWhileATransactionIsPartlyDelivered) {
  const auto connector = rotating();
  const auto sink = connector->open({});
  State split = state_at(1);
  split.checkpoint.split = SplitTransaction{"7", 2};
  sink->write(batch_of(1, 2));
  sink->commit(split);
  EXPECT_THAT(take_finished(), IsEmpty());
  send(*sink, 2);
  EXPECT_THAT(take_finished(), ElementsAre(line_of(1) + line_of(1) + line_of(2)));
}

TEST_F(RotationTest, TheWriterHoldsTheNewFile) {
  const auto connector = rotating();
  const auto sink = connector->open({});
  send(*sink, 1);
  send(*sink, 2);
  EXPECT_TRUE(rotating()->is_live({}));
  EXPECT_THROW(rotating()->open({}), Failure);
}

TEST_F(RotationTest, NoOtherWriterGetsInBetweenTheTwoRenames) {
  const DiskFile successor = DiskFile::open(path + ".next", O_RDWR | O_CREAT);
  ASSERT_TRUE(successor.try_lock());
  EXPECT_TRUE(rotating()->is_live({}));
  EXPECT_THROW(rotating()->open({}), Failure);
}

TEST_F(RotationTest, NamesRiseEvenIfTheClockGoesBack) {
  const FinishedFiles last{.count = 9, .last_at_ms = 4'102'444'800'007};
  EXPECT_EQ(finished_path("a.b/out.jsonl", last), "a.b/out.21000101T000000007Z-000000009.jsonl");
  EXPECT_EQ(finished_path("a.b/out", with_one_more(last)), "a.b/out.21000101T000000007Z-000000010");
}

TEST_F(RotationTest, OpensAVersion2StateAndCompletesItsMoveWithNoSizeSet) {
  copy_fixture();
  const std::string data = contents_of(path);
  EXPECT_EQ(make_file_connector(path)->open({})->stored_state()->checkpoint.position, Position{"0/1A2B3C8"});
  EXPECT_EQ(contents_of(folder + "/out.20250102T030405678Z-000000003.jsonl"), data);
  EXPECT_EQ(contents_of(path), "");
  EXPECT_EQ(StateFile(path).read()->finished.count, 3U);
}

TEST_F(RotationTest, DropCompletesAMove) {
  copy_fixture();
  const std::string data = contents_of(path);
  make_file_connector(path)->drop_state({});
  EXPECT_THAT(take_finished(), ElementsAre(data));
  EXPECT_EQ(contents_of(path), "");
}

TEST_F(RotationTest, NeverReplacesAFile) {
  copy_fixture();
  std::ofstream(folder + "/out.20250102T030405678Z-000000003.jsonl") << "mine";
  EXPECT_THROW(rotating()->open({}), Failure);
  EXPECT_THAT(take_finished(), ElementsAre("mine"));
}

}  // namespace
}  // namespace tailrace::file
