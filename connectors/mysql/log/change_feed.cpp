#include "mysql/log/change_feed.h"

#include <fmt/core.h>
#include <algorithm>
#include <iterator>
#include <utility>
#include "base/error.h"

namespace tailrace::mysql {

void ChangeFeed::begin(const Group& content, const Group& commit) {
  content_ = &content;
  commit_ = &commit;
  group_stamped_ = false;
  mapped_.clear();
}

void ChangeFeed::take(const Step& step) {
  const Event& event = step.event;
  const EventRole role = event.role();
  if (role == EventRole::table_map) {
    mapped_.push_back({parse_table_reference(event.body).table_id, tables_.decoding_for(event)});
  } else if (role == EventRole::rows) {
    take_rows(step);
  } else {
    pending_ = tables_.follow_statement(parse_query(event, scratch_), !content_->start.alters_nothing);
    alterations_given_ = 0;
    stamp(step);
    origin_[origin_thread] = {};  // Debezium gives a statement no thread either.
  }
}

void ChangeFeed::take_rows(const Step& step) {
  const TableReference reference = parse_table_reference(step.event.body);
  const auto mapped =
      std::ranges::find(mapped_.rbegin(), mapped_.rend(), reference.table_id, &Mapped::table_id);
  decoding_ = mapped == mapped_.rend() ? nullptr : mapped->decoding;
  if (reference.ends_statement) mapped_.clear();
  if (!decoding_ || content_->is_undone(step.index)) return;

  const RowsEvent rows = parse_rows(step.event, scratch_);
  change_.table = decoding_->decoder.schema();
  if (rows.column_count != decoding_->column_count) throw Malformed("a row event does not fit its table map");
  if (!rows.full_images) {
    throw Failure(
        fmt::format("a row of {} was logged with only some of its columns", change_.table->name.dotted()),
        "set binlog_row_image to FULL, for the server and in every session; then run "
        "`tailrace resync FILE --yes`");
  }
  kind_ = rows.kind;
  images_ = ByteReader(rows.images);
  stamp(step);
  origin_[origin_thread] = content_->thread_id == 0 ? Value() : Value::of_integer(content_->thread_id);
}

void ChangeFeed::stamp(const Step& step) {
  if (!std::exchange(group_stamped_, true)) stamp_group();
  origin_[origin_pos] = Value::of_integer(static_cast<std::int64_t>(step.event.offset));
  step_ = step.index;
  row_ = 0;
}

void ChangeFeed::stamp_group() {
  const GroupStart& start = commit_->start;
  if (start.domain_gtid) {
    gtid_.clear();
    fmt::format_to(std::back_inserter(gtid_), "{}-{}-{}", start.domain_gtid->domain,
                   start.domain_gtid->server_id, start.domain_gtid->sequence);
  } else if (start.number != 0) {
    if (gtid_prefix_size_ == 0 || start.source != gtid_source_) {
      gtid_source_ = start.source;
      gtid_ = gtid_source_.text() + ':';
      gtid_prefix_size_ = gtid_.size();
    }
    gtid_.resize(gtid_prefix_size_);
    fmt::format_to(std::back_inserter(gtid_), "{}", start.number);
  }
  origin_[origin_gtid] = start.domain_gtid || start.number != 0 ? Value::of_text(gtid_) : Value();
  origin_[origin_server_id] = Value::of_integer(commit_->server_id);
  origin_[origin_file] = Value::of_text(content_->place.file);
  change_.origin = origin_;
  change_.time_us = commit_->time_us;
  change_.xid = commit_->commit_number;
}

const Alteration* ChangeFeed::next_alteration() {
  return alterations_given_ < pending_.alterations.size() ? &pending_.alterations[alterations_given_++]
                                                          : nullptr;
}

const Change* ChangeFeed::next() {
  while (!images_.at_end()) {
    number(row_);
    origin_[origin_row] = Value::of_integer(row_++);
    if (decode_row()) return &change_;
  }
  if (!pending_.truncated && !pending_.statements) return nullptr;
  origin_[origin_row] = Value::of_integer(0);
  if (pending_.truncated) {
    number(0);
    change_.operation = Operation::truncate;
    change_.table = std::exchange(pending_.truncated, nullptr);
  } else {
    number(1);
    change_.operation = Operation::insert;
    change_.table = std::exchange(pending_.statements, nullptr);
    statement_row_ = {Value::of_text(change_.table->database), Value::of_text(pending_.text),
                      Value::of_text(pending_.bare_text)};
    change_.after = statement_row_;
  }
  return &change_;
}

void ChangeFeed::number(std::uint32_t row) {
  change_.ordinal = ordinal_of(step_, row);
  change_.delivered = sent_.has(change_.ordinal);
  change_.before = change_.after = {};
}

bool ChangeFeed::decode_row() {
  using Kind = RowsEvent::Kind;
  const BinlogRowDecoder& decoder = decoding_->decoder;
  arena_.reset();
  const std::string_view start = images_.rest();
  // An image that the event lacks is treated like a past version of a row: neither is part of the table.
  RowImage before{.historical = true};
  RowImage after{.historical = true};
  if (kind_ != Kind::write) before = decoder.take_row(images_, arena_);
  if (kind_ == Kind::partial_update) {
    after = decoder.take_partial_row(images_, start.substr(0, start.size() - images_.rest().size()), arena_);
  } else if (kind_ != Kind::remove) {
    after = decoder.take_row(images_, arena_);
  }
  if (images_.rest().size() == start.size()) throw Malformed("a row has no bytes");

  change_.operation = Operation::update;
  if (before.historical) change_.operation = Operation::insert;
  if (after.historical) change_.operation = Operation::remove;
  if (!before.historical) change_.before = before.row;
  if (decoding_->has_old_zero_keys && !before.historical) [[unlikely]]
    tables_.check_old_key(*change_.table, before.row);
  if (!after.historical) change_.after = after.row;
  return !before.historical || !after.historical;
}

}  // namespace tailrace::mysql
