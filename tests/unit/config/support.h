#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "base/error.h"
#include "config/yaml/load.h"

namespace tailrace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;
using ::testing::StartsWith;

// Seven lines, so that more keys of the source start on line 8, as do more sections.
inline const std::string minimal_yaml = R"(name: shop
sink:
  brokers: kafka:9092
source:
  type: postgres
  user: cdc
  database: shop
)";

inline std::string with_source(const std::string& lines) {
  return minimal_yaml + "  " + lines + "\n";
}

// The sink's keys start on line 4.
inline std::string with_sink(const std::string& lines) {
  return "name: shop\nsource: {type: postgres, user: cdc, database: shop}\nsink:\n  " + lines + "\n";
}

inline std::string with_name(const std::string& name) {
  return "name: " + name + minimal_yaml.substr(minimal_yaml.find('\n'));
}

inline Settings parsed(const std::string& yaml) {
  return parse_settings("t.yaml", yaml);
}

// The cause and the fix of the error that `action` must throw.
template <typename Expected, typename Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Expected& error) {
    return std::string(error.what()) + " | " + error.fix();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

inline std::string refusal(const std::string& yaml) {
  SCOPED_TRACE(yaml.substr(0, 500));
  return message_of<UsageError>([&] { parsed(yaml); });
}

inline void set_variable(const char* name, const char* value) {
  ::setenv(name, value, 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs.
}

class ScratchFile {
 public:
  explicit ScratchFile(const std::string& bytes) : path_(::testing::TempDir() + "tailrace-XXXXXX") {
    ::close(::mkstemp(path_.data()));
    replace(bytes);
  }
  ScratchFile(const ScratchFile&) = delete;
  ~ScratchFile() { ::unlink(path_.c_str()); }

  void replace(const std::string& bytes) const { std::ofstream(path_, std::ios::binary) << bytes; }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace tailrace
