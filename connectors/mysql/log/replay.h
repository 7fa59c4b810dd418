#pragma once

#include <optional>
#include <vector>
#include "mysql/log/event_stream.h"
#include "mysql/log/group.h"

namespace tailrace::mysql {

// Reads a group from the server again, when its events were not held in memory. Each call handles at most one
// event. In a backlog of large groups it goes on from one to the next, since a connection can cost more than
// the reading of a group.
class Replay {
 public:
  Replay(LogServer& server, const Group& group);

  // The step is valid until the next call.
  std::optional<Step> next(Clock::time_point deadline);
  bool ended() const { return scanner_.just_ended(); }

  // Whether this place is at most a short way ahead.
  bool is_near(const FilePlace& place) const;
  // Call it once ended(), with a group that is near.
  void go_on_to(const Group& group);

 private:
  EventStream open() const;

  LogServer& server_;
  const Group* group_;
  bool is_skipping_ = false;  // Over the events between the last group and this one.
  EventStream stream_;
  GroupScanner scanner_;
};

// Finds the group that prepared an XA transaction which now ends. It looks at `hint` first, and then in each
// file from the newest back. Each call handles at most one event. If the log lacks that group, it throws
// Failure for a commit, and for a rollback returns the rollback itself.
class PrepareSearch {
 public:
  PrepareSearch(LogServer& server, const Group& commit, const std::optional<FilePlace>& hint);

  std::optional<Group> advance(Clock::time_point deadline);

 private:
  void open_next();
  Group give_up(std::string_view where) const;

  LogServer& server_;
  const Group& commit_;
  std::vector<FilePlace> starts_;  // Where to look. The last one is being read.
  std::optional<EventStream> stream_;
  GroupScanner scanner_;
  std::optional<Group> found_;  // The last prepare, commit or rollback of that id.
};

}  // namespace tailrace::mysql
