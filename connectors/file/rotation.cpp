#include "file/rotation.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/failpoint.h"
#include "base/text.h"

namespace tailrace::file {
namespace {

std::string successor_path(const std::string& data_path) {
  return data_path + ".next";
}

// The successor is locked first, so that no other instance finds the pipeline free between the two renames.
void replace_with_empty(DiskFile& data, const std::string& finished) {
  const std::string path = data.path();
  if (::access(finished.c_str(), F_OK) == 0) {
    throw Failure(fmt::format("{} is to become {}, which exists", printable(path), printable(finished)),
                  "move the second one away");
  }
  DiskFile successor = DiskFile::open(successor_path(path), O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW);
  if (!successor.try_lock()) throw Outage("another program has locked " + printable(successor.path()));
  successor.copy_access_of(data);
  TAILRACE_FAILPOINT("rotation.successor-made");
  rename_file(path, finished);
  TAILRACE_FAILPOINT("rotation.finished");
  successor.rename_to(path);
  data = std::move(successor);
  TAILRACE_FAILPOINT("rotation.replaced");
}

}  // namespace

std::string finished_path(const std::string& data_path, const FinishedFiles& finished) {
  std::filesystem::path path(data_path);
  const std::string extension = path.extension();
  return fmt::format("{}.{:%Y%m%dT%H%M%S}{:03}Z-{:09}{}", path.replace_extension().string(),
                     fmt::gmtime(static_cast<std::time_t>(finished.last_at_ms / 1000)),
                     finished.last_at_ms % 1000, finished.count, extension);
}

FinishedFiles with_one_more(const FinishedFiles& finished) {
  const auto now_ms = static_cast<std::uint64_t>(wall_time_ms());
  return {
      .count = finished.count + 1, .last_at_ms = std::max(finished.last_at_ms, now_ms), .is_moving = true};
}

void complete_rotation(DiskFile& data, Committed& committed) {
  if (!committed.finished.is_moving) return;
  // Nothing is written to the successor until the end is stored, and no empty file is finished.
  if (data.size_bytes() > 0) {
    replace_with_empty(data, finished_path(data.path(), committed.finished));
  } else {
    remove_file(successor_path(data.path()));
    sync_folder_of(data.path());
  }
  committed.finished.is_moving = false;
  committed.length_bytes = 0;
  const StateFile state_file(data.path());
  state_file.stage(committed);
  state_file.publish();
  TAILRACE_FAILPOINT("rotation.stored");
}

bool is_being_rotated(const std::string& data_path) {
  const std::optional<DiskFile> successor = DiskFile::open_if_exists(successor_path(data_path), O_RDONLY);
  return successor && successor->is_locked_by_another();
}

}  // namespace tailrace::file
