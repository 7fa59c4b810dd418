#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/file_set.h"
#include "cli/port_check.h"
#include "config/pipeline_files.h"
#include "config/yaml/load.h"
#include "pipeline/pipeline_check.h"

namespace tailrace::cli {
namespace {

// Returns the exit code that they call for.
int print_findings(const Findings& findings) {
  constexpr std::array labels{"ok", "warning", "problem"};
  int code = 0;
  for (const Finding& finding : findings) {
    fmt::print("{:<8} {}\n", labels.at(static_cast<std::size_t>(finding.level)), printable(finding.text));
    if (!finding.fix.empty()) fmt::print("{:<8} fix: {}\n", "", printable(finding.fix));
    if (finding.level == Finding::Level::problem) code = 1;
  }
  std::fflush(stdout);
  return code;
}

// `names` are the pipelines that would share its port.
int check_file(const Settings& settings, const std::set<std::string>& names, const std::stop_token& stop) {
  const Wiring wiring(settings, false, stop);
  int code = 0;
  const auto report = [&](const Findings& findings) { code = std::max(code, print_findings(findings)); };
  report({Finding::ok("the configuration of pipeline " + settings.name + " is valid")});
  check_pipeline(wiring, report, stop);
  if (settings.http) report({check_port(*settings.http, names)});
  return code;
}

int check_several(std::vector<LoadedFile> files, const std::stop_token& stop) {
  std::optional<Address> port;
  refuse_clashes(files, {}, port);
  std::set<std::string> names;
  for (const LoadedFile& file : files) {
    if (file.settings) names.insert(file.settings->name);
  }
  int worst = 0;
  std::vector<std::string> unsound;
  for (LoadedFile& file : files) {
    fmt::print("{:<8} {}\n", "file", printable(file.path));
    int code = 0;
    try {
      const log::PipelineScope scope(file.settings ? file.settings->name : "");
      if (!file.error) code = check_file(*file.settings, names, stop);
    } catch (const Error& error) {
      file.error = error;
    }
    if (file.error) {
      print_findings({Finding::problem(file.error->what(), file.error->fix())});
      code = exit_code_of(*file.error);
    }
    fmt::print("\n");
    if (code != 0) unsound.push_back(file.path);
    worst = worse_exit_code(worst, code);
  }
  fmt::print("{} of {} files have a problem{}{}\n", unsound.size(), files.size(), unsound.empty() ? "" : ": ",
             printable(join(unsound, ", ")));
  return worst;
}

}  // namespace

int check(const std::vector<std::string>& paths, const std::stop_token& stop) {
  const PipelineFiles files(paths);
  if (!files.is_one_file()) return check_several(load_files(files.list_some()), stop);
  const Settings settings = load_settings(paths.front());
  return check_file(settings, {settings.name}, stop);
}

}  // namespace tailrace::cli
