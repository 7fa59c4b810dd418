#include "postgres/log/wal_reader.h"

#include <fmt/core.h>

#include "base/byte_reader.h"
#include "base/text.h"
#include "postgres/client/errors.h"

namespace tailrace::postgres {

using EventKind = LogEvent::Kind;

constexpr Milliseconds backlog_pause_max{20};

WalReader::WalReader(const Settings& settings, std::unique_ptr<LogServer> server,
                     std::unique_ptr<FrameStream> stream, Relations relations, StreamedTransactions& streamed,
                     Lsn from, std::optional<Lsn> until)
    : server_(std::move(server)),
      stream_(std::move(stream)),
      relations_(std::move(relations)),
      streamed_(streamed),
      frames_(*stream_, *server_, relations_, streamed),
      messages_(settings.topics, server_->database()),
      sent_(settings.source.already_sent),
      position_(from),
      until_(until),
      labels_have_lsn_(settings.format.release.major >= 2) {}

LogEvent WalReader::next(Milliseconds wait) {
  try {
    return read(wait);
  } catch (const Malformed& error) {
    throw Failure(
        fmt::format("cannot read a message of the log after {}: {}", position_.text(), error.what()),
        "please report this, with the server's version");
  } catch (const ServerError& error) {
    constexpr std::string_view undefined_object = "42704";
    if (error.code() != undefined_object) throw;
    throw Failure(
        fmt::format("the publication did not exist yet, or no longer, when the log after {} was written: "
                    "it must be older than the slot. {}",
                    position_.text(), error.what()),
        fmt::format("drop the slot and make it again after the publication, or {}", resync_fix));
  }
}

LogEvent WalReader::read(Milliseconds wait) {
  constexpr unsigned messages_per_period = 256;
  for (;;) {
    if (const Outcome outcome = next_pending()) return *outcome;
    if (!transaction_ && until_ && position_ >= *until_) return {EventKind::finished};

    // Inside a transaction or a backlog more frames are about to come, so a short nap delays nothing.
    const Milliseconds nap_time = behind_ ? backlog_pause_max : Milliseconds(transaction_ ? 1 : 0);
    const std::optional<pgoutput::Frame> frame = frames_.next(nap_time, wait);
    const bool period_over = !frame || frame->is_keepalive || ++messages_seen_ % messages_per_period == 0;
    if (period_over) do_periodic_work();
    if (!frame) {
      behind_ = false;
      return {EventKind::quiet};
    }
    has_heard_ = true;
    if (frame->is_keepalive) {
      if (const Outcome outcome = on_keepalive(*frame)) return *outcome;
      continue;
    }
    only_keepalives_since_.reset();
    const Outcome outcome =
        std::visit([&](const auto& message) { return on(message, *frame); }, parser_.parse(frame->message));
    if (outcome) return *outcome;
    if (period_over) return {EventKind::quiet};
  }
}

WalReader::Outcome WalReader::on_keepalive(const pgoutput::Frame& frame) {
  server_->check_timeline(frame.lsn);
  // Every transaction that commits before this point has been sent.
  if (!transaction_) position_ = std::max(position_, std::min(frame.lsn, until_.value_or(frame.lsn)));
  // Each write to another table brings a keepalive, so the socket may never fall silent. A backlog is also
  // over once only keepalives have come for a while.
  if (!only_keepalives_since_) only_keepalives_since_ = Clock::now();
  behind_ = behind_ && Clock::now() - *only_keepalives_since_ < backlog_pause_max;
  return behind_ ? Outcome() : LogEvent{EventKind::quiet};
}

void WalReader::do_periodic_work() {
  constexpr std::size_t streamed_kept_max = 50'000;
  keep_alive();
  if (!transaction_) relations_.forget_dropped(position_);
  const auto since_check = Clock::now() - checked_at_;
  if (since_check < std::chrono::seconds(5) &&
      (streamed_.size() < streamed_kept_max || since_check < wait_slice))
    return;
  checked_at_ = Clock::now();
  // Asking also makes `streamed_` forget the visible transactions, which bounds its memory.
  if (server_->are_visible(streamed_.mark())) relations_.look_for_dropped();
}

void WalReader::keep_alive() {
  if (Clock::now() - standbys_checked_at_ >= std::chrono::seconds(1)) {
    server_->check_not_synchronous();
    standbys_checked_at_ = Clock::now();
  }
  frames_.keep_alive();
}

std::string WalReader::transaction_label() const {
  if (change_.xid == 0) return "";
  return labels_have_lsn_ ? fmt::format("{}:{}", change_.xid, last_lsn_.value) : std::to_string(change_.xid);
}

std::vector<ColumnId> WalReader::columns_today(const TableName& /*table*/, const std::string& id) {
  return server_->table(parse_integer<Oid>(id).value_or(0), Partitions::skip)
      .value_or(CatalogTable())
      .column_ids();
}

// Some messages give several events. This returns the next one that is left over.
WalReader::Outcome WalReader::next_pending() {
  if (!lone_message_.empty()) {
    const LogEvent event = lone_message_.front();
    lone_message_.pop_front();
    return lone_message_.empty() ? on(pgoutput::Commit{last_lsn_}, {}) : event;
  }
  if (relations_.stale().empty()) return next_truncate();
  stale_now_ = std::move(relations_.stale().back());
  relations_.stale().pop_back();
  return LogEvent{.kind = EventKind::stale, .table = &stale_now_.table, .drift = &stale_now_.drift};
}

WalReader::Outcome WalReader::on(const pgoutput::Begin& begin, const pgoutput::Frame& frame) {
  constexpr std::int64_t behind_us = 500'000;
  if (transaction_) throw Malformed("a transaction begins inside another");
  if (begin.commit_lsn < position_) throw Malformed("a transaction comes again");
  server_->check_timeline({begin.commit_lsn.value + 1});
  if (until_ && begin.commit_lsn >= *until_) {
    position_ = *until_;
    return LogEvent{EventKind::finished};
  }
  transaction_ = begin;
  if (begin.xid != 0) {
    streamed_.note(begin.xid);
    relations_.begin_transaction(begin.xid);
  }
  changes_seen_ = 0;
  behind_ = frame.sent_at_us - behind_us > begin.committed_at_us;
  change_.time_us = begin.committed_at_us;
  change_.xid = begin.xid;
  origin_.begin(begin.xid, position_);
  return LogEvent{EventKind::begin};
}

WalReader::Outcome WalReader::on(const pgoutput::Commit& commit, const pgoutput::Frame&) {
  if (!transaction_) throw Malformed("a transaction ends that has not begun");
  transaction_.reset();
  position_ = last_lsn_ = commit.end_lsn;
  return LogEvent{EventKind::commit};
}

WalReader::Outcome WalReader::on(const pgoutput::Origin& origin, const pgoutput::Frame&) {
  origin_.set_replication_origin(origin.name, origin.lsn);
  return std::nullopt;
}

WalReader::Outcome WalReader::on(const pgoutput::Relation& relation, const pgoutput::Frame&) {
  relations_.note(relation);
  return std::nullopt;
}

WalReader::Outcome WalReader::on(const pgoutput::TypeName& type, const pgoutput::Frame&) {
  relations_.note(type);
  return std::nullopt;
}

WalReader::Outcome WalReader::on(const pgoutput::RowChange& row, const pgoutput::Frame& frame) {
  if (!transaction_) throw Malformed("a change lies outside any transaction");
  if (relations_.needs_lookup(row, parser_)) [[unlikely]] {
    frames_.look_up_tables_for(frame);
    return std::nullopt;
  }
  reread_.clear();
  if (const auto gap = relations_.find_gap(row, parser_)) {
    if (!frames_.has_values_for(frame)) return std::nullopt;
    relations_.note_unread(row.relation, frames_.toast().fill(*gap, parser_.new_cells(), reread_));
  }
  change_.reread = reread_;
  change_.ordinal = changes_seen_++;
  change_.delivered = sent_.has_row(transaction_->xid, frame.lsn);
  if (!relations_.decode(row, parser_, change_)) return std::nullopt;
  stamp(frame.lsn);
  return LogEvent{EventKind::change, &change_};
}

WalReader::Outcome WalReader::on(const pgoutput::Truncate& truncate, const pgoutput::Frame& frame) {
  if (!transaction_) throw Malformed("a truncate lies outside any transaction");
  truncated_.assign(truncate.relations.begin(), truncate.relations.end());
  stamp(frame.lsn);
  return next_truncate();
}

WalReader::Outcome WalReader::on(const pgoutput::Emitted& message, const pgoutput::Frame& frame) {
  if (message.transactional != transaction_.has_value()) throw Malformed("a message is out of its place");
  const std::uint64_t ordinal = changes_seen_++;
  if (!messages_.decode(message, change_)) return std::nullopt;
  change_.ordinal = transaction_ ? ordinal : 0;
  change_.delivered = transaction_ && sent_.has_message(transaction_->xid, message.end_lsn);
  if (transaction_) {
    stamp(message.end_lsn);
    return LogEvent{EventKind::change, &change_};
  }
  // A message outside any transaction is handed over as a transaction of its own, with no id.
  const Outcome begun = on(pgoutput::Begin{{message.end_lsn.value - 1}, frame.sent_at_us}, frame);
  stamp(message.end_lsn);
  if (transaction_) lone_message_ = {{EventKind::change, &change_}, {EventKind::commit}};
  return begun;
}

void WalReader::stamp(Lsn lsn) {
  last_lsn_ = lsn;
  origin_.stamp(change_, lsn);
}

WalReader::Outcome WalReader::next_truncate() {
  while (!truncated_.empty()) {
    change_.table = relations_.schema_of(truncated_.front());
    truncated_.pop_front();
    change_.ordinal = changes_seen_++;
    change_.delivered = sent_.has_row(transaction_->xid, last_lsn_);
    if (!change_.table) continue;
    change_.operation = Operation::truncate;
    change_.before = change_.after = {};
    change_.reread = {};
    return LogEvent{EventKind::change, &change_};
  }
  return std::nullopt;
}

}  // namespace tailrace::postgres
