#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>
#include "model/buffer.h"
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

// An event group is what the server logs under one GTID: a transaction, one half of an XA transaction, or a
// single statement. Its row events and statements are its steps. They are numbered from 0, whether or not
// their tables are captured.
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
  std::uint64_t commit_number = 0;  // The storage engine's number for the commit, or 0.
  bool is_transaction = false;      // False for a single statement.
  std::uint32_t steps = 0;
  std::uint64_t row_bytes = 0;
  std::vector<Steps> undone;  // Steps that were logged and then rolled back. Sorted, with no overlap.

  bool is_undone(std::uint32_t step) const;
};

// The Change::ordinal of a row in a step.
inline std::uint64_t ordinal_of(std::uint32_t step, std::uint32_t row) {
  return std::uint64_t{step} << 32U | row;
}

// Follows the events of the log, and works out where each group begins and how it ends. Throws Malformed, and
// Failure for an event that may hide changes.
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

// A step of a group, or a table map.
struct Step {
  Event event;
  std::uint32_t index = 0;  // It has no meaning for a table map.
};

// Copies of a group's events, which are kept until its end shows which of them count.
class HeldEvents {
 public:
  // If the events would pass `bytes_max`, it drops them all, and is incomplete until clear().
  void add(const Step& step, std::size_t bytes_max);
  void clear();

  bool complete() const { return complete_; }
  std::size_t size() const { return entries_.size(); }
  std::size_t bytes() const { return bodies_.size() + entries_.size() * sizeof(Entry); }

  // Valid until this object changes.
  Step at(std::size_t index) const;

  // A copy that has no spare capacity. It is empty and incomplete if the events pass `bytes_max`.
  HeldEvents copy(std::size_t bytes_max) const;

 private:
  struct Entry {
    Step step;
    std::size_t body_offset = 0;
  };

  std::vector<Entry> entries_;
  Buffer bodies_;
  bool complete_ = true;
};

}  // namespace tailrace::mysql
