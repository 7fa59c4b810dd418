#include "mysql/log/replay.h"

#include <fmt/core.h>
#include "mysql/client/errors.h"

namespace tailrace::mysql {

Replay::Replay(LogServer& server, const Group& group) : server_(server), group_(&group), stream_(open()) {}

EventStream Replay::open() const {
  return {server_.read_again(group_->place), {.place = group_->place}};
}

bool Replay::is_near(const FilePlace& place) const {
  constexpr std::uint64_t skipped_bytes_max = std::uint64_t{4} << 20U;
  const FilePlace& reached = stream_.place();
  return place.file == reached.file && place.offset >= reached.offset &&
         place.offset - reached.offset <= skipped_bytes_max;
}

void Replay::go_on_to(const Group& group) {
  group_ = &group;
  is_skipping_ = true;
  scanner_ = {};
}

std::optional<Step> Replay::next(Clock::time_point deadline) {
  const Event* event = stream_.next(deadline);
  if (is_skipping_) {
    // The server ends the dump where the log ends, which may have been before this group was written.
    if (stream_.ended() || stream_.place().file != group_->place.file) {
      stream_ = open();
      is_skipping_ = false;
      return std::nullopt;
    }
    is_skipping_ =
        event == nullptr || event->role() != EventRole::group_start || event->offset < group_->place.offset;
    if (is_skipping_) return std::nullopt;
  }
  const bool is_step = event != nullptr && scanner_.take(*event, stream_.place().file);
  const Group& read = scanner_.group();
  if (stream_.ended() || (scanner_.in_group() && read.start != group_->start) ||
      (ended() && read.row_bytes != group_->row_bytes)) {
    throw Outage(
        fmt::format("the transaction at {} is not what it was when first read", group_->place.text()));
  }
  return is_step ? std::optional(Step{*event, read.steps - 1}) : std::nullopt;
}

PrepareSearch::PrepareSearch(LogServer& server, const Group& commit, const std::optional<FilePlace>& hint)
    : server_(server), commit_(commit) {
  bool hint_is_kept = false;
  for (const FilePlace& file : server.files()) {
    const FilePlace start{file.file, first_event_offset};
    if (start.is_before(commit.place)) starts_.push_back(start);
    hint_is_kept = hint_is_kept || (hint && hint->file == file.file && hint->offset < file.offset);
  }
  if (hint_is_kept) starts_.push_back(*hint);
  open_next();
}

Group PrepareSearch::give_up(std::string_view where) const {
  if (commit_.ending == Group::Ending::xa_rollback) return commit_;
  throw Failure(
      fmt::format("there is a gap in the binlog: XA transaction {} commits at {}, but its rows were {}",
                  commit_.xid, commit_.place.text(), where),
      resync_fix);
}

void PrepareSearch::open_next() {
  if (starts_.empty()) return;
  scanner_ = {};
  stream_.emplace(server_.read_again(starts_.back()), LogPosition{.place = starts_.back()});
}

std::optional<Group> PrepareSearch::advance(Clock::time_point deadline) {
  if (starts_.empty()) return give_up("in a file that is purged");
  const Event* event = stream_->next(deadline);
  if (!event && !stream_->ended()) return std::nullopt;
  const FilePlace& start = starts_.back();
  const FilePlace& place = stream_->place();
  bool done = event == nullptr || place.file != start.file || commit_.place.is_before(place);
  if (!done) scanner_.take(*event, place.file);
  if (!done && scanner_.just_ended()) {
    // An id can be used again, so the last group with it in a file counts. At the hint, only one group is
    // read.
    const Group& group = scanner_.group();
    if (group.ending != Group::Ending::commit && group.xid == commit_.xid) found_ = group;
    done = start.offset != first_event_offset;
  }
  if (!done) return std::nullopt;
  if (found_ && found_->ending == Group::Ending::prepare) return found_;
  if (found_ && start.offset == first_event_offset) return give_up("not logged");
  found_.reset();
  starts_.pop_back();
  open_next();
  return std::nullopt;
}

}  // namespace tailrace::mysql
