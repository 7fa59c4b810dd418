#include "mysql/log/binlog_reader.h"

#include <fmt/core.h>
#include <algorithm>
#include <utility>
#include "mysql/client/errors.h"
#include "mysql/position/continuity.h"

namespace tailrace::mysql {

BinlogReader::BinlogReader(LogServer& server, LoggedTables tables, const LogPosition& from,
                           std::optional<LogPosition> until, std::size_t held_bytes_max)
    : server_(server),
      tables_(std::move(tables)),
      from_(from.server == server.identity() ? from
                                             : LogPosition{.gtids = from.gtids,
                                                           .domains = from.domains,
                                                           .seen = from.seen,
                                                           .server = server.identity()}),
      until_(std::move(until)),
      held_bytes_max_(held_bytes_max),
      position_(from_),
      stream_(server.follow(from_), from_),
      feed_(tables_, sent_) {}

LogEvent BinlogReader::next(Milliseconds wait) {
  try {
    if (const auto event = next_of_step()) return *event;
    const auto deadline = Clock::now() + wait;
    // Even if `wait` is zero, it spends a moment on the events that have already arrived.
    const auto limit = deadline + Milliseconds(2);
    do {
      if (const auto event = advance(deadline)) return *event;
    } while (Clock::now() < limit);
    return {};
  } catch (const Malformed& error) {
    throw Failure(
        fmt::format("the binlog cannot be read near {}: {}", stream_.place().text(), error.what()),
        "see that source.start_from is between two transactions, and that mysqlbinlog can read the file; "
        "if it cannot, run `tailrace resync FILE --yes`");
  }
}

std::optional<LogEvent> BinlogReader::advance(Clock::time_point deadline) {
  if (phase_ == Phase::scanning) return scan(deadline);
  return phase_ == Phase::searching ? search(deadline) : deliver(deadline);
}

std::optional<LogEvent> BinlogReader::scan(Clock::time_point deadline) {
  if (until_ && !scanner_.in_group() && has_reached(*until_)) return LogEvent{LogEvent::Kind::finished};
  const Event* event = stream_.next(deadline);
  if (!event) {
    // The backlog is over, and a replay that waited would keep the server from purging its file.
    if (!scanner_.in_group()) replay_.reset();
    return LogEvent{};
  }
  heard_ = true;
  check_continuity(*event);
  if (event->type == EventType::domain_gtid_list && position_.domains) take_gtid_list(*event);
  if (event->role() == EventRole::group_start) {
    held_.clear();
    mapped_.clear();
    tables_.cascades().begin_group();
  }
  if (scanner_.take(*event, stream_.place().file)) hold(*event);
  sent_.note(*event, scanner_);
  if (scanner_.just_ended()) return end_scan();
  // Under GTIDs the server begins at the start of a file, which must not move the position back.
  if (!scanner_.in_group() && !stream_.is_seeking() && !stream_.place().is_before(position_.place))
    note_place();
  return std::nullopt;
}

bool BinlogReader::has_reached(const LogPosition& end) const {
  if (!placed_ && position_.domains && end.domains) return position_.domains->contains(*end.domains);
  return position_.contains(end);
}

void BinlogReader::check_continuity(const Event& event) const {
  if (position_.gtids && event.type == EventType::previous_gtids) {
    const GtidSet missed = GtidSet::decode(event.body).without(*position_.gtids);
    if (!missed.empty())
      throw Failure("there is a gap in the binlog: it never held transactions " + missed.text(), resync_fix);
  }
  const std::uint32_t begun_s = stream_.file_begun_s();
  if (from_.file_begun_s != 0 && begun_s != 0 && begun_s != from_.file_begun_s &&
      stream_.place().file == from_.place.file) {
    throw Failure(
        fmt::format("there is a gap in the binlog: it was reset, and {} is not the file that had that name",
                    from_.place.file),
        resync_fix);
  }
}

void BinlogReader::take_gtid_list(const Event& event) {
  listed_.add(DomainHistory::decode(event.body));
  heed(check_history(position_, listed_));
  position_.seen.learn(listed_, *position_.domains);
}

void BinlogReader::hold(const Event& event) {
  const EventRole role = event.role();
  bool wanted = true;
  if (role == EventRole::table_map) {
    wanted = tables_.captures_map(event.body);
    mapped_.emplace_back(parse_table_reference(event.body).table_id, wanted);
  } else if (role == EventRole::rows) {
    const TableReference reference = parse_table_reference(event.body);
    const auto is_its = [&](const auto& entry) { return entry.first == reference.table_id; };
    const auto mapped = std::ranges::find_if(mapped_.rbegin(), mapped_.rend(), is_its);
    // The server can end a statement with an event that has no table and no rows.
    std::string scratch;
    if (mapped == mapped_.rend() && !parse_rows(event, scratch).images.empty())
      throw Malformed("a row event has no table map");
    wanted = mapped != mapped_.rend() && mapped->second;
    if (reference.ends_statement) mapped_.clear();
  }
  tables_.cascades().take(event);
  if (wanted) held_.add({event, scanner_.group().steps - 1}, held_bytes_max_);
}

void BinlogReader::note_place() {
  const FilePlace& place = stream_.place();
  if (stream_.file_begun_s() != 0 || place.file != position_.place.file)
    position_.file_begun_s = stream_.file_begun_s();
  position_.place = place;
  placed_ = true;
}

std::optional<LogEvent> BinlogReader::end_scan() {
  const Group& group = scanner_.group();
  if (group.ending == Group::Ending::commit) {
    tables_.note_cascades(tables_.cascades().take_reached());
    return begin_delivery(group, sent_.has_commit() ? nullptr : &held_);
  }
  // Debezium sends an XA transaction's rows when it is prepared, so a rollback can concern the topics too.
  const bool may_undo_sent = group.ending == Group::Ending::xa_rollback && sent_.is_takeover() &&
                             !position_.prepared.contains(group.xid);
  if (may_undo_sent) return begin_search();
  if (group.ending != Group::Ending::xa_commit) return begin_delivery(group, nullptr);
  const auto found = prepared_.find(group.xid);
  if (found == prepared_.end()) return begin_search();
  tables_.note_cascades(found->second.cascaded);
  return begin_delivery(found->second.group, &found->second.events);
}

std::optional<LogEvent> BinlogReader::begin_search() {
  const Group& group = scanner_.group();
  const auto hint = position_.prepared.find(group.xid);
  search_.emplace(server_, group,
                  hint == position_.prepared.end() ? std::nullopt : std::optional(hint->second));
  phase_ = Phase::searching;
  return std::nullopt;
}

std::optional<LogEvent> BinlogReader::search(Clock::time_point deadline) {
  std::optional<Group> found = search_->advance(deadline);
  if (!found) return std::nullopt;
  search_.reset();
  const Group& content = prepared_[scanner_.group().xid].group = std::move(*found);
  if (content.ending == Group::Ending::prepare) replay_.emplace(server_, content);
  return begin_delivery(content, nullptr);
}

// Takes a step of an XA transaction that was prepared before this reader began.
void BinlogReader::take_found_step(const Step& step) {
  const bool was_sent = sent_.lies_before(content_->place);
  // What Debezium sent may be rolled back now. And it sent nothing if it began after the prepare.
  if (was_sent && step.event.role() == EventRole::table_map) tables_.note_sent_early(step.event.body);
  if (scanner_.group().ending == Group::Ending::xa_rollback) return;
  tables_.cascades().take(step.event);
  tables_.note_cascades(tables_.cascades().take_reached());
  if (!was_sent) feed_.take(step);
}

LogEvent BinlogReader::begin_delivery(const Group& content, const HeldEvents* events) {
  content_ = &content;
  events_ = events;
  next_event_ = 0;
  if (events && !events->complete()) {
    if (replay_ && replay_->is_near(content.place))
      replay_->go_on_to(content);
    else
      replay_.emplace(server_, content);
  }
  tables_.note_transaction(stream_.place(), scanner_.group().time_us);
  feed_.begin(content, scanner_.group());
  phase_ = Phase::delivering;
  return {LogEvent::Kind::begin};
}

std::optional<LogEvent> BinlogReader::deliver(Clock::time_point deadline) {
  if (const LoggedTables::Stale* stale = tables_.next_stale())
    return LogEvent{.kind = LogEvent::Kind::stale, .table = &stale->table, .drift = &stale->drift};
  if (replay_ && !replay_->ended()) {
    const std::optional<Step> step = replay_->next(deadline);
    if (step && events_) feed_.take(*step);
    if (step && !events_) take_found_step(*step);
  } else if (events_ && next_event_ < events_->size()) {
    feed_.take(events_->at(next_event_++));
  } else {
    return end_delivery();
  }
  return next_of_step();
}

std::optional<LogEvent> BinlogReader::next_of_step() {
  if (const Alteration* alteration = feed_.next_alteration())
    return LogEvent{.kind = LogEvent::Kind::altered, .alteration = alteration};
  const Change* change = feed_.next();
  return change ? std::optional(LogEvent{LogEvent::Kind::change, change}) : std::nullopt;
}

LogEvent BinlogReader::end_delivery() {
  const Group& group = scanner_.group();
  if (replay_ && !replay_->is_near(stream_.place())) replay_.reset();
  if (group.ending != Group::Ending::commit) {
    resolved_ = prepared_.extract(group.xid);
    if (resolved_) prepared_bytes_ -= std::exchange(resolved_.mapped().events, {}).bytes();
    position_.prepared.erase(group.xid);
  }
  if (group.ending == Group::Ending::prepare) {
    Prepared prepared{group, held_.copy(held_bytes_max_ - prepared_bytes_),
                      tables_.cascades().take_reached()};
    prepared_bytes_ += prepared.events.bytes();
    prepared_.emplace(group.xid, std::move(prepared));
    position_.prepared.emplace(group.xid, group.place);
  }

  if (position_.gtids) {
    if (group.start.number == 0) throw Outage("the server has begun to log transactions with no GTID");
    position_.gtids->add(group.start.source, group.start.number);
  }
  if (position_.domains && group.start.domain_gtid) position_.add(*group.start.domain_gtid);
  note_place();
  phase_ = Phase::scanning;
  return {LogEvent::Kind::commit};
}

std::vector<ColumnId> BinlogReader::columns_today(const TableName& table, const std::string& /*id*/) {
  std::vector<ColumnId> columns;
  for (std::string& name : server_.column_names(table)) columns.push_back({.name = std::move(name)});
  return columns;
}

std::string BinlogReader::transaction_label() const {
  const Group& group = scanner_.group();
  if (!content_->is_transaction) return {};
  if (group.start.domain_gtid) return group.start.domain_gtid->text();
  if (group.start.number != 0) return fmt::format("{}:{}", group.start.source.text(), group.start.number);
  return fmt::format("file={},pos={}", group.place.file, group.place.offset);
}

std::string BinlogReader::transaction_id() const {
  const Group& group = scanner_.group();
  std::string name = LogPosition{.place = group.place}.stored().text;
  if (position_.gtids) name = fmt::format("{}:{}", group.start.source.text(), group.start.number);
  if (position_.domains && group.start.domain_gtid) name = group.start.domain_gtid->text();
  // Another server may cut the same rows into other events, which changes the ordinals. The sizes make the id
  // differ in that case.
  return fmt::format("{}/{}/{}", name, content_->steps, content_->row_bytes);
}

}  // namespace tailrace::mysql
