#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "base/error.h"
#include "file/file_connector.h"

namespace tailrace::file {

using ::testing::AllOf;
using ::testing::HasSubstr;

inline Slice add_text(Batch& batch, std::string_view text) {
  const std::size_t offset = batch.bytes.size();
  batch.bytes.append(text);
  return batch.slice_from(offset);
}

// `count` records with this key, each of which becomes line_of(key).
inline Batch batch_of(int key, std::size_t count = 1) {
  static const Topic topic{"t"};
  Batch batch;
  batch.records.assign(count, {.topic = &topic, .key = add_text(batch, std::to_string(key))});
  return batch;
}

inline std::string line_of(int key) {
  return R"({"topic":"t","key":)" + std::to_string(key) + R"(,"value":null,"headers":{}})" + "\n";
}

inline State state_at(int position) {
  State state;
  state.checkpoint.position = Position{std::to_string(position)};
  return state;
}

inline std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

class InScratchFolder : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(folder.data()), nullptr);
    path = folder + "/out.jsonl";
    state_path = path + ".state";
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  // One run that commits one record.
  void deliver(int key) const {
    const auto connector = make_file_connector(path);
    const auto sink = connector->open({});
    sink->write(batch_of(key));
    sink->commit(state_at(key));
  }

  // Removes the finished files, and returns their contents in the order of their names.
  std::vector<std::string> take_finished() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() == ".jsonl" && entry.path() != path) names.insert(entry.path());
    }
    std::vector<std::string> contents;
    for (const std::string& name : names) {
      contents.push_back(contents_of(name));
      std::filesystem::remove(name);
    }
    return contents;
  }

  // The cause and the fix that both open() and check() give, neither changing a file.
  std::string refusal() const {
    const std::string before = contents_of(path) + contents_of(state_path);
    const Finding finding = make_file_connector(path)->check({}, {}).at(0);
    EXPECT_EQ(finding.level, Finding::Level::problem);
    EXPECT_THROW(make_file_connector(path)->open({}), Failure);
    EXPECT_EQ(contents_of(path) + contents_of(state_path), before);
    return finding.text + " | " + finding.fix;
  }

  std::string folder = ::testing::TempDir() + "tailrace-XXXXXX";
  std::string path;
  std::string state_path;
};

}  // namespace tailrace::file
