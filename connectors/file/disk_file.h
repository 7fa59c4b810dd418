#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"

// Files on disk. A full or faulty disk throws Outage, and any other error Failure.
namespace tailrace::file {

[[noreturn]] void throw_disk_error(std::string_view action, const std::string& path, int code);

// An open regular file.
class DiskFile {
 public:
  // `flags` are those of open(2).
  static DiskFile open(const std::string& path, int flags);
  static std::optional<DiskFile> open_if_exists(const std::string& path, int flags);

  const std::string& path() const { return path_; }
  std::uint64_t size_bytes() const;
  // False once its path is gone, or leads to another file.
  bool is_at_path() const;

  // Shorter than asked only at the end of the file.
  std::string read(std::uint64_t offset, std::size_t bytes) const;
  void write(std::uint64_t offset, std::string_view bytes) const;
  void truncate(std::uint64_t bytes) const;
  // After a failed sync the system may drop the unwritten data and report success the next time. So the data
  // must be written again before another sync.
  void sync() const;

  // Takes the other file's group and mode, as far as this user and this file system allow.
  void copy_access_of(const DiskFile& other) const;
  // As rename_file(). It stays open and locked.
  void rename_to(const std::string& path);

  // Takes the writer's lock until this object is destroyed. False if another holds it, in any process.
  bool try_lock() const;
  // Whether any writer holds the lock. It does not take the lock, even briefly.
  bool is_locked_by_another() const;

 private:
  DiskFile(std::string path, Descriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

  std::string path_;
  Descriptor descriptor_;
};

std::string folder_of(const std::string& path);

// Replaces `to` if that exists, durably. If it throws, the file may have either name.
void rename_file(const std::string& from, const std::string& to);

// Returns false if there was no such file.
bool remove_file(const std::string& path);

// Makes the creation, renaming or removal of `path` durable.
void sync_folder_of(const std::string& path);

}  // namespace tailrace::file
