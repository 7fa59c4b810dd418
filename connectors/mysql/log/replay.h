#pragma once

#include <optional>
#include <vector>
#include "mysql/log/event_stream.h"
#include "mysql/log/group.h"
#include "mysql/log/held_events.h"

namespace tailrace::mysql {

// Reads one group from the log again. Each call handles at most one event.
class Replay {
 public:
  Replay(LogServer& server, const Group& group);

  // The step is valid until the next call.
  std::optional<Step> next(Clock::time_point deadline);
  bool ended() const { return scanner_.just_ended(); }

 private:
  const Group& group_;
  EventStream stream_;
  GroupScanner scanner_;
};

// Finds the prepare of an XA transaction that commits: at `hint` if it is there, or else in ever older files.
// Each call handles at most one event. Throws Failure if the log does not have it.
class PrepareSearch {
 public:
  PrepareSearch(LogServer& server, const Group& commit, const std::optional<FilePlace>& hint);

  std::optional<Group> advance(Clock::time_point deadline);

 private:
  void open_next();

  LogServer& server_;
  const Group& commit_;
  std::vector<FilePlace> starts_;  // The last is being read.
  std::optional<EventStream> stream_;
  GroupScanner scanner_;
  std::optional<Group> found_;  // The last prepare, commit or rollback of that id.
};

}  // namespace tailrace::mysql
