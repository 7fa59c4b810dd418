#pragma once

#include <string>
#include <vector>

#include "config/settings.h"

// The files of pipelines that share a process.
namespace tailrace {

// The files and folders of a command line.
class PipelineFiles {
 public:
  explicit PipelineFiles(const std::vector<std::string>& arguments);

  // False for a folder, however many files it has.
  bool is_one_file() const { return arguments_.size() == 1 && !arguments_.front().is_folder; }

  // Each file once, with a folder's .yaml and .yml files as they are now, in the order of their names. Throws
  // UsageError if a folder cannot be read.
  std::vector<std::string> list() const;
  // The same, and it throws if there is none.
  std::vector<std::string> list_some() const;

 private:
  struct Argument {
    std::string path;
    bool is_folder = false;
  };

  std::vector<Argument> arguments_;
};

// These throw UsageError if the pipeline cannot run in one process with any other, or with that of
// `other_path`.
void check_can_share(const Settings& settings);
void check_no_clash(const Settings& settings, const Settings& other, const std::string& other_path);
// And this if it wants another port than the process's.
void check_same_port(const Settings& settings, const Address& shared);

}  // namespace tailrace
