#include "mysql/log/group.h"

#include <fmt/core.h>
#include <algorithm>
#include "base/byte_reader.h"
#include "mysql/client/errors.h"
#include "mysql/protocol/statement.h"

namespace tailrace::mysql {

bool Group::is_undone(std::uint32_t step) const {
  const auto range = std::ranges::upper_bound(undone, step, {}, &Steps::end);
  return range != undone.end() && range->first <= step;
}

bool GroupScanner::take(const Event& event, const std::string& file) {
  just_ended_ = false;
  // No transaction spans two files. If one is open when a file begins, the server crashed and rolled it back.
  if (event.type == EventType::format_description) in_group_ = false;
  const EventRole role = event.role();
  if (role == EventRole::nothing) return false;
  if (role == EventRole::unknown) {
    throw Failure(fmt::format("the binlog has an event of unknown type {} at {}:{}, which may hold changes",
                              static_cast<int>(event.type), file, event.offset),
                  "upgrade tailrace, or turn off the server's feature that writes it");
  }
  if (role == EventRole::incident) {
    throw Failure(
        fmt::format("there is a gap in the binlog: at {}:{} the server notes that it failed to log changes",
                    file, event.offset),
        resync_fix);
  }
  if (role == EventRole::group_start) {
    begin(event, parse_group_start(event), file);
    return false;
  }
  // A position that was imported from Debezium is at a BEGIN, after the event that starts the group.
  if (group_.place.file.empty() && role == EventRole::statement &&
      parse_query(event, scratch_).text == "BEGIN")
    begin(event, {}, file);
  if (!in_group_) throw Malformed("a transaction lacks its start");
  if (role == EventRole::statement) return take_statement(event);
  if (role == EventRole::group_end) {
    take_ending(event);
    return false;
  }
  if (role == EventRole::rows) {
    ++group_.steps;
    group_.row_bytes += event.body.size();
  }
  return true;
}

void GroupScanner::begin(const Event& event, const GroupStart& start, const std::string& file) {
  if (in_group_) throw Malformed("a transaction begins inside another");
  // The file's name is moved over, so that no group allocates memory for it.
  group_.place.file = file;
  group_ = {
      .start = start, .place = {std::move(group_.place.file), event.offset}, .server_id = event.server_id};
  in_group_ = true;
  group_.is_transaction = group_.start.begins_transaction;
  savepoints_.clear();
}

bool GroupScanner::take_statement(const Event& event) {
  using Kind = Statement::Kind;
  QueryEvent query = parse_query(event, scratch_);
  query.from_mariadb = group_.start.domain_gtid.has_value();
  Statement statement = classify_statement(query);
  if (group_.thread_id == 0) group_.thread_id = query.thread_id;
  switch (statement.kind) {
    case Kind::begin:
      group_.is_transaction = true;
      return false;
    case Kind::rollback:
      undo_from(0);
      [[fallthrough]];
    case Kind::commit:
      end(Group::Ending::commit, event);
      return false;
    case Kind::savepoint:
      savepoints_[statement.name] = group_.steps;
      return false;
    case Kind::rollback_to_savepoint:
      roll_back_to(statement.name);
      return false;
    case Kind::xa_commit:
    case Kind::xa_rollback:
      group_.xid = std::move(statement.name);
      end(statement.kind == Kind::xa_commit ? Group::Ending::xa_commit : Group::Ending::xa_rollback, event);
      return false;
    default:
      if (!group_.is_transaction) end(Group::Ending::commit, event);
      if (statement.kind == Kind::other) return false;
      ++group_.steps;
      return true;
  }
}

void GroupScanner::take_ending(const Event& event) {
  XaPrepare prepare{.one_phase = true};
  if (event.type == EventType::commit && event.body.size() >= sizeof group_.commit_number)
    group_.commit_number = ByteReader(event.body).take_little_endian<std::uint64_t>();
  if (event.type == EventType::xa_prepare) prepare = parse_xa_prepare(event.body);
  group_.xid = std::move(prepare.xid);
  end(prepare.one_phase ? Group::Ending::commit : Group::Ending::prepare, event);
}

void GroupScanner::roll_back_to(const std::string& savepoint) {
  if (const auto found = savepoints_.find(savepoint); found != savepoints_.end()) {
    undo_from(found->second);
    return;
  }
  // A savepoint that was set before the first write is not logged, so the rollback undoes everything. But the
  // server ignores accents in these names, so outside ASCII an unknown name may mean a logged savepoint.
  const auto is_ascii = [](const std::string& name) {
    return std::ranges::all_of(name, [](char c) { return static_cast<std::uint8_t>(c) < 0x80; });
  };
  const auto differs = [&](const auto& entry) { return is_ascii(entry.first) && is_ascii(savepoint); };
  if (!std::ranges::all_of(savepoints_, differs))
    throw Malformed("a rollback spells its savepoint in another way");
  undo_from(0);
}

void GroupScanner::undo_from(std::uint32_t step) {
  std::vector<Group::Steps>& undone = group_.undone;
  for (; !undone.empty() && undone.back().end >= step; undone.pop_back())
    step = std::min(step, undone.back().first);
  undone.push_back({step, group_.steps});
}

void GroupScanner::end(Group::Ending ending, const Event& event) {
  group_.ending = ending;
  group_.time_us =
      group_.start.commit_time_us != 0 ? group_.start.commit_time_us : event.time_s * std::int64_t{1'000'000};
  in_group_ = false;
  just_ended_ = true;
}

void HeldEvents::add(const Step& step, std::size_t bytes_max) {
  if (!complete_) return;
  if (bytes() + step.event.body.size() > bytes_max) {
    clear();
    complete_ = false;
    return;
  }
  entries_.push_back({step, bodies_.size()});
  bodies_.append(step.event.body);
}

void HeldEvents::clear() {
  entries_.clear();
  bodies_.clear();
  complete_ = true;
}

Step HeldEvents::at(std::size_t index) const {
  Step step = entries_[index].step;
  step.event.body = bodies_.view().substr(entries_[index].body_offset, step.event.body.size());
  return step;
}

HeldEvents HeldEvents::copy(std::size_t bytes_max) const {
  HeldEvents other;
  other.complete_ = complete_ && bytes() <= bytes_max;
  if (!other.complete_) return other;
  other.entries_ = entries_;
  other.bodies_.append(bodies_.view());
  return other;
}

}  // namespace tailrace::mysql
