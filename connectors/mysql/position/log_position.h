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
  // Far past any file, and low enough that stepping up to it by 4 GiB is quick.
  static constexpr std::uint64_t offset_max = std::uint64_t{1} << 48U;

  std::string file;  // Empty if it is not known.
  std::uint64_t offset = 0;

  // "file:offset", or nothing.
  static std::optional<FilePlace> parse(std::string_view text);
  std::string text() const;

  bool is_before(const FilePlace& other) const;

  bool operator==(const FilePlace&) const = default;
};

// A point between two transactions. docs/mysql.md describes its stored form.
struct LogPosition {
  // More of them are left out of the stored form, and searched for if they commit.
  static constexpr std::size_t prepared_stored_max = 64;

  // With either of these the position holds on any server, and all the rest are hints.
  std::optional<GtidSet> gtids;
  std::optional<DomainGtids> domains;
  DomainHistory seen;  // All that lies before `domains`, in those of them where that is known.

  std::string server;  // Whose files the rest speak of.
  FilePlace place;
  std::uint32_t file_begun_s = 0;             // Tells apart files of one name. 0 if it is not known.
  std::map<std::string, FilePlace> prepared;  // Where each unresolved XA transaction begins, by its id.

  // Throws Failure if it is not the position of a MySQL source.
  static LogPosition of(const Position& position);
  // source.start_from: GTIDs of either kind, or file:offset.
  static std::optional<LogPosition> parse_start(std::string_view text);

  Position stored() const;

  void add(const DomainGtid& gtid);

  bool has_gtids() const { return gtids || domains; }
  // Whether every transaction before `other` is sure to lie before this too.
  bool contains(const LogPosition& other) const;

  bool operator==(const LogPosition&) const = default;
};

}  // namespace tailrace::mysql
