#include "cli/file_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/log.h"
#include "config/pipeline_files.h"
#include "config/yaml/load.h"

namespace tailrace::cli {

std::vector<LoadedFile> load_files(const std::vector<std::string>& paths) {
  std::vector<LoadedFile> files;
  for (const std::string& path : paths) {
    LoadedFile& file = files.emplace_back(LoadedFile{path});
    try {
      file.settings = load_settings(path);
    } catch (const Error& error) {
      file.error = error;
    }
  }
  return files;
}

void refuse_clashes(std::vector<LoadedFile>& files, const std::vector<LoadedFile>& running,
                    std::optional<Address>& port) {
  for (LoadedFile& file : files) {
    if (!file.settings) continue;
    const auto check_against = [&](const std::vector<LoadedFile>& others) {
      for (const LoadedFile& other : others) {
        if (other.settings && other.path != file.path)
          check_no_clash(*file.settings, *other.settings, other.path);
      }
    };
    try {
      check_can_share(*file.settings);
      check_against(running);
      check_against(files);
      if (port) check_same_port(*file.settings, *port);
      if (!port) port = file.settings->http;
    } catch (const Error& error) {
      file.error = UsageError(fmt::format("{}: {}", file.path, error.what()), error.fix());
    }
  }
}

int exit_code_of(const Error& error) {
  if (error.kind() == ErrorKind::usage) return 2;
  return error.kind() == ErrorKind::replaced ? 3 : 1;
}

int worse_exit_code(int one, int other) {
  constexpr std::array rising{0, 3, 1, 2};
  return std::ranges::find(rising, one) > std::ranges::find(rising, other) ? one : other;
}

void log_error(const Error& error) {
  log::error("{}", error.what());
  if (!error.fix().empty()) log::error("fix: {}", error.fix());
}

}  // namespace tailrace::cli
