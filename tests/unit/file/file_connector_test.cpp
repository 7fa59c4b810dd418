#include <sys/stat.h>

#include "support.h"

namespace tailrace::file {
namespace {

using FileConnectorTest = InScratchFolder;

TEST_F(FileConnectorTest, EmbedsKeysValuesAndHeadersAsJson) {
  const Topic topic{"shop.public.t"};
  Batch batch;
  batch.headers = {{"a", add_text(batch, R"({"id":2})")}, {"b", add_text(batch, R"("x")")}, {"c", {}}};
  batch.records = {{&topic, add_text(batch, R"({"id":1})"), add_text(batch, R"({"op":"d"})"), 0, 2},
                   {&topic, {}, {}, 2, 1}};
  const auto sink = make_file_connector(path)->open({});
  sink->write(batch);
  sink->write(Batch{});
  EXPECT_EQ(contents_of(path),
            R"({"topic":"shop.public.t","key":{"id":1},"value":{"op":"d"},"headers":{"a":{"id":2},"b":"x"}}
{"topic":"shop.public.t","key":null,"value":null,"headers":{"c":null}}
)");
}

TEST_F(FileConnectorTest, ResumesFromTheLastCommit) {
  const auto connector = make_file_connector(path);
  State state = state_at(1);
  {
    const auto sink = connector->open({});
    EXPECT_FALSE(sink->stored_state());
    sink->write(batch_of(1));
    sink->commit(state);
    state.edit_tables()[{"s", "t"}].id = "7";
    sink->commit(state);
    state.checkpoint.position->text = "2";
    sink->commit(state);
    sink->write(batch_of(9));
  }
  EXPECT_EQ(contents_of(path), line_of(1));
  const std::optional<State> stored = connector->open({})->stored_state();
  ASSERT_TRUE(stored);
  EXPECT_EQ(stored->checkpoint, state.checkpoint);
  EXPECT_EQ(stored->tables(), state.tables());
}

TEST_F(FileConnectorTest, CutsOffATornLine) {
  deliver(1);
  std::ofstream(path, std::ios::app) << line_of(9) << R"({"topic":"t","k)";
  deliver(2);
  EXPECT_EQ(contents_of(path), line_of(1) + line_of(2));
}

TEST_F(FileConnectorTest, LeavesAStrangersFileAlone) {
  std::ofstream(path) << "precious\n";
  EXPECT_THAT(refusal(), AllOf(HasSubstr("is not empty"), HasSubstr("move the file away")));
  make_file_connector(path)->drop_state({});
  EXPECT_EQ(contents_of(path), "precious\n");
}

TEST_F(FileConnectorTest, RefusesAFileThatLostCommittedLines) {
  deliver(1);
  std::ofstream(path) << "edited " << line_of(1);
  EXPECT_THAT(refusal(), HasSubstr("edited or replaced"));
  std::filesystem::resize_file(path, 5);
  EXPECT_THAT(refusal(), HasSubstr("has 5 bytes, but 48 bytes were committed"));
  std::filesystem::remove(path);
  EXPECT_THAT(refusal(), HasSubstr("is missing"));
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(FileConnectorTest, RefusesANewerOrDamagedState) {
  deliver(1);
  std::ofstream(state_path) << R"({"version":3})";
  EXPECT_THAT(refusal(), AllOf(HasSubstr(state_path), HasSubstr("newer release")));
  for (const std::string& text : std::vector<std::string>{
           "", "[]", R"({"version":1,"length_b)", R"({"version":0})", std::string(100'000, '['),
           R"({"version":1,"length_bytes":-1,"checkpoint":null,"tables":null})",
           R"({"version":1,"length_bytes":48,"checkpoint":null,"tables":null})",
           R"({"version":1,"length_bytes":0,"checkpoint":{},"tables":null})"}) {
    std::ofstream(state_path) << text;
    EXPECT_THAT(refusal(), AllOf(HasSubstr(state_path), HasSubstr("damaged"))) << text.substr(0, 80);
  }
}

TEST_F(FileConnectorTest, RefusesAPathThatCannotHoldAFile) {
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  EXPECT_THROW(make_file_connector(path)->open({}), Failure);
  path = folder;
  EXPECT_THAT(refusal(), HasSubstr("not a regular file"));
  path = folder + "/missing/out.jsonl";
  EXPECT_THAT(refusal(), HasSubstr(folder + "/missing is a folder"));
}

TEST_F(FileConnectorTest, ShutsOutOthersUntilTheConnectorIsGone) {
  auto first = make_file_connector(path);
  const auto second = make_file_connector(path);
  EXPECT_FALSE(second->is_live({}));
  {
    const auto sink = first->open({});
    sink->commit(state_at(1));
    sink->write(batch_of(2));
    EXPECT_THROW(second->open({}), Failure);
    EXPECT_THROW(second->drop_state({}), Failure);
    EXPECT_EQ(second->read_state({})->checkpoint, state_at(1).checkpoint);
    EXPECT_EQ(second->check({}, {}).at(0).level, Finding::Level::ok);
    EXPECT_EQ(contents_of(path), line_of(2));
  }
  EXPECT_TRUE(second->is_live({}));
  first.reset();
  EXPECT_FALSE(second->is_live({}));
  EXPECT_TRUE(second->open({})->stored_state());
}

TEST_F(FileConnectorTest, CreatesNothingWhenOnlyAsked) {
  const auto connector = make_file_connector(path);
  EXPECT_FALSE(connector->read_state({}));
  EXPECT_FALSE(connector->is_live({}));
  EXPECT_EQ(connector->check({}, {}).at(0).level, Finding::Level::ok);
  connector->drop_state({});
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST_F(FileConnectorTest, StopsIfTheFileIsRotated) {
  deliver(1);
  const auto connector = make_file_connector(path);
  auto sink = connector->open({});
  std::filesystem::rename(path, path + ".1");
  EXPECT_THROW(sink->commit(state_at(2)), Failure);
  sink.reset();
  std::filesystem::rename(path + ".1", path);
  sink = connector->open({});
  std::filesystem::resize_file(path, 0);
  EXPECT_THROW(sink->write(batch_of(2)), Failure);
  sink.reset();
  EXPECT_EQ(contents_of(path), "");
}

TEST_F(FileConnectorTest, DropKeepsExactlyTheCommittedLines) {
  deliver(1);
  std::ofstream(path, std::ios::app) << line_of(9);
  make_file_connector(path)->drop_state({});
  EXPECT_EQ(contents_of(path), line_of(1));
  EXPECT_FALSE(std::filesystem::exists(state_path));
  EXPECT_THAT(refusal(), HasSubstr("tailrace drop"));
}

TEST_F(FileConnectorTest, DropRemovesADamagedStateAndNeverGrowsTheFile) {
  deliver(1);
  std::filesystem::resize_file(path, 5);
  make_file_connector(path)->drop_state({});
  std::ofstream(state_path) << "{";
  make_file_connector(path)->drop_state({});
  EXPECT_FALSE(std::filesystem::exists(state_path));
  EXPECT_EQ(std::filesystem::file_size(path), 5U);
}

TEST_F(FileConnectorTest, OpensAVersion1State) {
  std::filesystem::copy(TAILRACE_SOURCE_DIR "/tests/fixtures/file-state-v1", folder);
  const std::string data = contents_of(path);
  const std::optional<State> state = make_file_connector(path)->open({})->stored_state();
  ASSERT_TRUE(state);
  EXPECT_EQ(state->checkpoint.position, Position{"0/1A2B3C8"});
  EXPECT_EQ(state->checkpoint.split, (SplitTransaction{"0/1A2B4D0", 3}));
  const TableState& orders = state->tables().at({"public", "orders"});
  EXPECT_THAT(orders.key, ::testing::ElementsAre("id"));
  EXPECT_THAT(orders.snapshot->ranges, ::testing::ElementsAre(KeyRange{{"1"}, {}}));
  EXPECT_EQ(contents_of(path), data.substr(0, data.find('\n') + 1));
}

}  // namespace
}  // namespace tailrace::file
