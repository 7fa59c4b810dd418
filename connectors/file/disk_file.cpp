#include "file/disk_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

namespace tailrace::file {
namespace {

struct stat status_of(const Descriptor& descriptor, const std::string& path) {
  struct stat status{};
  if (::fstat(descriptor.get(), &status) != 0) throw_disk_error("examine", path, errno);
  return status;
}

}  // namespace

void throw_disk_error(std::string_view action, const std::string& path, int code) {
  const std::string cause = fmt::format("cannot {} {}: {}", action, printable(path), system_message(code));
  switch (code) {
    case ENOSPC:
    case EDQUOT:
      throw Outage(cause, "free some space on that disk");
    case EIO:
      throw Outage(cause, "look for faults of that disk in the system's log");
    case EMFILE:
    case ENFILE:
    case ENOMEM:
      throw Outage(cause, "raise the limit that the process has reached");
    case EFBIG:
      throw Failure(cause,
                    "raise the limit on the size of a file, or move the file and its state to another disk");
    default:
      throw Failure(cause, fmt::format("make sure that {} is a folder which tailrace's user can write to, or "
                                       "change sink.path",
                                       printable(folder_of(path))));
  }
}

DiskFile DiskFile::open(const std::string& path, int flags) {
  std::optional<DiskFile> file = open_if_exists(path, flags);
  if (!file) throw_disk_error("open", path, ENOENT);
  return std::move(*file);
}

std::optional<DiskFile> DiskFile::open_if_exists(const std::string& path, int flags) {
  // O_NONBLOCK does nothing to a regular file. Without it, opening a named pipe would block before it could
  // be refused.
  Descriptor descriptor(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666));
  if (!descriptor.is_open() && errno == ENOENT) return std::nullopt;
  if (!descriptor.is_open() && errno != EISDIR) throw_disk_error("open", path, errno);
  if (!descriptor.is_open() || !S_ISREG(status_of(descriptor, path).st_mode)) {
    throw Failure(fmt::format("{} is not a regular file", printable(path)),
                  "set sink.path to a file; for a pipe, use the stdout sink");
  }
  return DiskFile(path, std::move(descriptor));
}

std::uint64_t DiskFile::size_bytes() const {
  return static_cast<std::uint64_t>(status_of(descriptor_, path_).st_size);
}

bool DiskFile::is_at_path() const {
  struct stat named{};
  if (::stat(path_.c_str(), &named) != 0) {
    if (errno == ENOENT) return false;
    throw_disk_error("examine", path_, errno);
  }
  const struct stat held = status_of(descriptor_, path_);
  return named.st_dev == held.st_dev && named.st_ino == held.st_ino;
}

std::string DiskFile::read(std::uint64_t offset, std::size_t bytes) const {
  std::string result(bytes, '\0');
  std::size_t done = 0;
  while (done < bytes) {
    const ssize_t count =
        ::pread(descriptor_.get(), &result[done], bytes - done, static_cast<off_t>(offset + done));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_disk_error("read", path_, errno);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  result.resize(done);
  return result;
}

void DiskFile::write(std::uint64_t offset, std::string_view bytes) const {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        ::pwrite(descriptor_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) throw_disk_error("write", path_, errno);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void DiskFile::truncate(std::uint64_t bytes) const {
  while (::ftruncate(descriptor_.get(), static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) throw_disk_error("cut back", path_, errno);
  }
}

void DiskFile::sync() const {
  if (::fsync(descriptor_.get()) != 0) throw_disk_error("sync", path_, errno);
}

void DiskFile::copy_access_of(const DiskFile& other) const {
  const struct stat wanted = status_of(other.descriptor_, other.path_);
  mode_t mode = wanted.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
  // Another group must not get the rights that were meant for that one.
  if (status_of(descriptor_, path_).st_gid != wanted.st_gid &&
      ::fchown(descriptor_.get(), static_cast<uid_t>(-1), wanted.st_gid) != 0)
    mode &= ~mode_t{S_IRWXG};
  if (::fchmod(descriptor_.get(), mode | S_IRUSR | S_IWUSR) != 0)
    log::debug("cannot set the mode of {}: {}", path_, system_message(errno));
}

void DiskFile::rename_to(const std::string& path) {
  rename_file(path_, path);
  path_ = path;
}

bool DiskFile::try_lock() const {
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (::fcntl(descriptor_.get(), F_OFD_SETLK, &lock) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw_disk_error("lock", path_, errno);
  return false;
}

bool DiskFile::is_locked_by_another() const {
  struct flock lock{.l_type = F_RDLCK, .l_whence = SEEK_SET};
  if (::fcntl(descriptor_.get(), F_OFD_GETLK, &lock) != 0) throw_disk_error("test the lock of", path_, errno);
  return lock.l_type != F_UNLCK;
}

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string::npos) return ".";
  return slash == 0 ? "/" : path.substr(0, slash);
}

void rename_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw_disk_error("replace", to, errno);
  sync_folder_of(to);
}

bool remove_file(const std::string& path) {
  if (::unlink(path.c_str()) == 0) return true;
  if (errno != ENOENT) throw_disk_error("remove", path, errno);
  return false;
}

void sync_folder_of(const std::string& path) {
  const Descriptor folder(::open(folder_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder.is_open() || ::fsync(folder.get()) != 0) throw_disk_error("sync the folder of", path, errno);
}

}  // namespace tailrace::file
