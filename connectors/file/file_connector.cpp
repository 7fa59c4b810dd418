#include "file/file_connector.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "file/file_feed.h"
#include "file/file_sink.h"
#include "file/rotation.h"

namespace tailrace::file {
namespace {

// A writer that rotates lets go of a file that has left the path, and for a moment holds only its successor.
bool try_lock_for_writing(const DiskFile& data) {
  return data.try_lock() && !is_being_rotated(data.path()) && data.is_at_path();
}

void lock_for_writing(const DiskFile& data) {
  if (try_lock_for_writing(data)) return;
  throw Failure(fmt::format("another instance is writing to {}", printable(data.path())),
                "stop it first, wait for it with --standby, or give each pipeline a sink.path of its own");
}

bool ends_a_line(const DiskFile& data, std::uint64_t length_bytes) {
  return length_bytes == 0 || data.read(length_bytes - 1, 1) == "\n";
}

class FileConnector final : public SinkConnector {
 public:
  FileConnector(const std::string& path, std::optional<std::uint64_t> rotate_bytes)
      : path_(path), rotate_bytes_(rotate_bytes), state_file_(path) {}

  bool keeps_state() const override { return true; }

  std::shared_ptr<RecordFeed> open_feed(const std::stop_token& stop) override {
    return file::open_feed(path_, stop);
  }

  std::unique_ptr<Sink> open(std::stop_token) override {
    check_can_rotate();
    if (!locked_ || !locked_->is_at_path()) {
      DiskFile data = open_data();
      lock_for_writing(data);
      locked_ = std::make_shared<DiskFile>(std::move(data));
    }
    return std::make_unique<FileSink>(locked_, read_matching_state(locked_.get()), rotate_bytes_);
  }

  // The lock is taken here and not later, since another standby may be waiting for it too.
  void await_vacancy(const std::function<void()>& on_wait, const std::stop_token& stop) override {
    for (; !locked_; check_stop(stop)) {
      DiskFile data = open_data();
      if (try_lock_for_writing(data)) {
        locked_ = std::make_shared<DiskFile>(std::move(data));
        return;
      }
      on_wait();
      sleep_for(wait_slice, stop);
    }
  }

  void inherit(const SinkConnector& earlier) override {
    locked_ = dynamic_cast<const FileConnector&>(earlier).locked_;
  }

  std::unique_ptr<Presence> announce(const std::string&, const std::stop_token&) override { return nullptr; }

  std::optional<State> read_state(const std::stop_token&) override {
    return state_file_.read().value_or(Committed{}).state;
  }

  bool is_live(const std::stop_token&) override {
    if (locked_) return false;  // Only another instance counts as live.
    for (;;) {
      const std::optional<DiskFile> data = DiskFile::open_if_exists(path_, O_RDONLY);
      if ((data && data->is_locked_by_another()) || is_being_rotated(path_)) return true;
      if (is_current(data)) return false;
    }
  }

  Findings check(std::span<const Topic* const>, const std::stop_token&) override {
    try {
      check_can_rotate();
      if (::access(folder_of(path_).c_str(), R_OK | W_OK | X_OK) != 0 ||
          (::access(path_.c_str(), W_OK) != 0 && errno != ENOENT)) {
        throw_disk_error("write", path_, errno);
      }
      const Committed committed = read_unlocked();
      return {Finding::ok(fmt::format("{} is writable, with {} committed", printable(path_),
                                      describe_bytes(committed.length_bytes)))};
    } catch (const Error& error) {
      return {Finding::problem(error.what(), error.fix())};
    }
  }

  void drop_state(const std::stop_token&) override {
    std::optional<DiskFile> data = DiskFile::open_if_exists(path_, O_RDWR);
    if (data) {
      if (!locked_) lock_for_writing(*data);
      cut_uncommitted(*data);
    }
    state_file_.remove();
  }

 private:
  // The link would become the finished file, and its lines would stay behind where it leads.
  void check_can_rotate() const {
    std::error_code ignored;
    if (!rotate_bytes_ || !std::filesystem::is_symlink(path_, ignored)) return;
    throw Failure(
        fmt::format("{} is a symbolic link, which sink.rotate_size cannot rename", printable(path_)),
        "move the file and its state into one folder and name it there; the folder may be a link");
  }

  DiskFile open_data() const {
    if (std::optional<DiskFile> data = DiskFile::open_if_exists(path_, O_RDWR)) return std::move(*data);
    read_unlocked();  // This comes first, so that a refusal leaves no empty file behind.
    return DiskFile::open(path_, O_RDWR | O_CREAT);
  }

  // Whether the path still leads to this file, or still to none.
  bool is_current(const std::optional<DiskFile>& data) const {
    return data ? data->is_at_path() : ::access(path_.c_str(), F_OK) != 0;
  }

  // As read_matching_state(), beside a writer that may rotate the file between the two looks.
  Committed read_unlocked() const {
    for (;;) {
      const std::optional<DiskFile> data = DiskFile::open_if_exists(path_, O_RDONLY);
      try {
        return read_matching_state(data ? &*data : nullptr);
      } catch (const Failure&) {
        if (is_current(data)) throw;
      }
    }
  }

  // Throws Failure unless the state accounts for `data`, which is null if there is no such file.
  Committed read_matching_state(const DiskFile* data) const {
    const std::optional<Committed> committed = state_file_.read();
    const std::uint64_t size_bytes = data ? data->size_bytes() : 0;
    if (!committed) {
      if (size_bytes == 0) return {};
      throw Failure(fmt::format("{} is not empty, and there is no {} to say that it belongs to this pipeline",
                                printable(path_), printable(state_file_.path())),
                    "to start afresh, as after `tailrace drop`, move the file away or change sink.path; to "
                    "resume, restore the state file");
    }
    if (committed->finished.is_moving && size_bytes == 0) return *committed;
    constexpr const char* fix =
        "restore the file; or run `tailrace drop` and move it away, to start again with a snapshot";
    if (size_bytes < committed->length_bytes) {
      throw Failure(
          fmt::format("{} {}, but {} bytes were committed to it", printable(path_),
                      data ? fmt::format("has {} bytes", size_bytes) : "is missing", committed->length_bytes),
          fix);
    }
    if (data && !ends_a_line(*data, committed->length_bytes)) {
      throw Failure(fmt::format("{} was edited or replaced: no line ends at its committed length of {} bytes",
                                printable(path_), committed->length_bytes),
                    fix);
    }
    return *committed;
  }

  // The file is cut back first. Once the state is gone, nothing tells a crashed writer's last lines from
  // committed ones.
  void cut_uncommitted(DiskFile& data) const {
    try {
      std::optional<Committed> committed = state_file_.read();
      if (!committed || !ends_a_line(data, committed->length_bytes)) return;
      data.truncate(committed->length_bytes);
      data.sync();
      complete_rotation(data, *committed);
    } catch (const Failure& error) {
      log::warning("{} may end with uncommitted lines: {}", path_, error.what());
    }
  }

  std::string path_;
  std::optional<std::uint64_t> rotate_bytes_;
  StateFile state_file_;
  std::shared_ptr<DiskFile> locked_;
};

}  // namespace

std::unique_ptr<SinkConnector> make_file_connector(const std::string& path,
                                                   std::optional<std::uint64_t> rotate_bytes) {
  return std::make_unique<FileConnector>(path, rotate_bytes);
}

}  // namespace tailrace::file
