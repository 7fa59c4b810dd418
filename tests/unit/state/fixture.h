#pragma once

#include <gmock/gmock.h>

#include <fstream>

#include "base/error.h"

namespace tailrace {

inline std::string state_fixture(const std::string& name, int version = 1) {
  std::string line;
  std::getline(
      std::ifstream(TAILRACE_SOURCE_DIR "/tests/fixtures/state-v" + std::to_string(version) + "/" + name),
      line);
  return line;
}

inline auto refused_with(const char* words) {
  return testing::ThrowsMessage<Failure>(testing::HasSubstr(words));
}

}  // namespace tailrace
