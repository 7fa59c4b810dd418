#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include "mysql/position/domain_gtids.h"
#include "mysql/position/domain_history.h"
#include "mysql/position/gtid_set.h"
#include "state/state.h"

namespace tailrace::mysql {

inline constexpr std::uint64_t first_event_offset = 4;

// A place in one server's binlog files.
struct FilePlace {
  // This is far past the end of any file, yet low enough that counting up to it in steps of 4 GiB is quick.
  static constexpr std::uint64_t offset_max = std::uint64_t{1} << 48U;

  std::string file;  // Empty if it is not known.
  std::uint64_t offset = 0;

  // Parses "file:offset". Returns nothing for other text.
  static std::optional<FilePlace> parse(std::string_view text);
  std::string text() const;

  bool is_before(const FilePlace& other) const;

  bool operator==(const FilePlace&) const = default;
};

// A point between two transactions. docs/mysql.md describes its stored form.
struct LogPosition {
  // The stored form holds at most this many prepared XA transactions. If another one commits, the binlog is
  // searched for it.
  static constexpr std::size_t prepared_stored_max = 64;

  // With either of these the position is valid on any server of the cluster, and the other fields are only
  // hints.
  std::optional<GtidSet> gtids;
  std::optional<DomainGtids> domains;
  // MariaDB's history up to `domains`, for the domains in which all of it is known.
  DomainHistory seen;

  std::string server;  // The server whose files the fields below refer to.
  FilePlace place;
  // When the file was begun, which tells it from one of the same name after a reset. 0 if it is not known.
  std::uint32_t file_begun_s = 0;
  std::map<std::string, FilePlace> prepared;  // Where each unresolved XA transaction begins, by its id.

  // Throws Failure if it is not the position of a MySQL source.
  static LogPosition of(const Position& position);
  // Parses source.start_from: GTIDs of either kind, or file:offset.
  static std::optional<LogPosition> parse_start(std::string_view text);

  Position stored() const;

  void add(const DomainGtid& gtid);

  bool has_gtids() const { return gtids || domains; }
  // Whether every transaction before `other` is sure to lie before this too.
  bool contains(const LogPosition& other) const;

  bool operator==(const LogPosition&) const = default;
};

}  // namespace tailrace::mysql
