#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "config/settings.h"

namespace tailrace::cli {

// One of several files. It has settings if it could be read, and an error if it must not run.
struct LoadedFile {
  std::string path;
  std::optional<Settings> settings;
  std::optional<Error> error;
};

std::vector<LoadedFile> load_files(const std::vector<std::string>& paths);

// Gives an error to each file that cannot run beside the others, or beside `running`. Of two that clash, both
// get one, since either may be an old copy that hides less. `port` is the process's; if there is none, the
// first file that names one sets it.
void refuse_clashes(std::vector<LoadedFile>& files, const std::vector<LoadedFile>& running,
                    std::optional<Address>& port);

// The exit code for an error, and the one that stands for two.
int exit_code_of(const Error& error);
int worse_exit_code(int one, int other);

// Logs the cause and the fix.
void log_error(const Error& error);

}  // namespace tailrace::cli
