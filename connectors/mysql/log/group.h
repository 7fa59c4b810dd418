#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

// The events under one GTID: a transaction, a half of an XA transaction, or a lone statement. Its steps are
// its row events and statements, numbered from 0 whatever their tables.
struct Group {
  enum class Ending : std::uint8_t { open, commit, prepare, xa_commit, xa_rollback };

  struct Steps {
    std::uint32_t first = 0;
    std::uint32_t end = 0;
  };

  GroupStart start;
  FilePlace place;
  std::uint32_t server_id = 0;
  std::uint32_t thread_id = 0;  // 0 if it is not logged.
  std::int64_t time_us = 0;
  Ending ending = Ending::open;
  std::string xid;
  std::uint64_t commit_number = 0;  // The storage engine's, if it has one.
  bool is_transaction = false;      // And not a lone statement.
  std::uint32_t steps = 0;
  std::uint64_t row_bytes = 0;
  std::vector<Steps> undone;  // Rolled back, though logged. They rise, and do not overlap.

  bool is_undone(std::uint32_t step) const;
};

// Change::ordinal.
inline std::uint64_t ordinal_of(std::uint32_t step, std::uint32_t row) {
  return std::uint64_t{step} << 32U | row;
}

// Follows one group after another to its end. Throws Malformed, and Failure for an event that it cannot pass.
class GroupScanner {
 public:
  // `file` is the one that holds the event. Returns whether it is a step or a table map.
  bool take(const Event& event, const std::string& file);

  // The open group, or else the last.
  const Group& group() const { return group_; }
  bool in_group() const { return in_group_; }
  // Whether the last event ended the group.
  bool just_ended() const { return just_ended_; }

 private:
  void begin(const Event& event, const GroupStart& start, const std::string& file);
  bool take_statement(const Event& event);
  void take_ending(const Event& event);
  void roll_back_to(const std::string& savepoint);
  void undo_from(std::uint32_t step);
  void end(Group::Ending ending, const Event& event);

  Group group_;
  bool in_group_ = false;
  bool just_ended_ = false;
  std::map<std::string, std::uint32_t> savepoints_;
  std::string scratch_;
};

}  // namespace tailrace::mysql
