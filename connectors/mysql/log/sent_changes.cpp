#include "mysql/log/sent_changes.h"

#include <fmt/format.h>
#include <limits>

#include "base/error.h"

namespace tailrace::mysql {
namespace {

[[noreturn]] void reject_sent_part(const FilePlace& begin, std::string_view why) {
  throw Failure(
      fmt::format("source.already_sent names {}, but {}", begin.text(), why),
      "see that this is the server that Debezium read; or let Debezium deliver another transaction, run "
      "`tailrace drop FILE --yes`, and import again");
}

}  // namespace

SentChanges::SentChanges(const SentPart& sent) : last_event_(sent.event), last_rows_(sent.rows) {
  taken_over_at_ = begin_ = FilePlace::parse(sent.at);
  if (!begin_)
    throw UsageError("source.already_sent.at is not a place in a binlog", "write it as file:offset");
}

void SentChanges::note(const Event& event, const GroupScanner& scanner) {
  if (event.role() == EventRole::group_start) {
    ordinals_ = 0;
    has_commit_ = false;
  }
  if (!begin_ || (!scanner.in_group() && !scanner.just_ended())) return;
  if (event.type == EventType::heartbeat || event.type == EventType::heartbeat_v2 ||
      event.type == EventType::annotate_rows)
    return;
  const Group& group = scanner.group();
  // MariaDB logs no BEGIN. Its GTID event takes that place.
  const bool may_begin =
      event.type == EventType::domain_gtid || (event.role() == EventRole::statement && scanner.in_group());
  if (event_index_) {
    ++*event_index_;
  } else if (may_begin && group.place.file == begin_->file && event.offset == begin_->offset) {
    event_index_ = 0;
  }
  if (event_index_ == last_event_) {
    const bool ends_inside = event.role() == EventRole::rows && last_rows_ > 0;
    ordinals_ = ends_inside ? ordinal_of(group.steps - 1, last_rows_) : ordinal_of(group.steps, 0);
  }
  if (scanner.just_ended()) end(event, group);
}

void SentChanges::end(const Event& event, const Group& group) {
  if (!event_index_ && FilePlace{group.place.file, event.offset}.is_before(*begin_)) {
    // Debezium adds a single statement to its GTIDs only when the next transaction begins. So a statement
    // before that transaction has been delivered too.
    if (group.is_transaction)
      reject_sent_part(*begin_, "source.start_from lies before an earlier transaction");
    ordinals_ = std::numeric_limits<std::uint64_t>::max();
    return;
  }
  has_commit_ = group.is_transaction && event_index_ == last_event_;
  if (event_index_ ? *event_index_ < last_event_ : last_event_ > 1 && !begin_->is_before(group.place))
    reject_sent_part(*begin_, "no transaction of that length begins there");
  begin_.reset();
}

}  // namespace tailrace::mysql
