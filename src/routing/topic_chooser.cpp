#include "routing/topic_chooser.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/sha256.h"
#include "base/text.h"
#include "config/names.h"
#include "format/values/field_plan.h"
#include "format/values/row_description.h"
#include "format/values/temporal.h"
#include "routing/topic_name.h"

namespace tailrace {
namespace {

// Kafka takes a dot for an underscore, so a value keeps only the latter.
bool is_value_character(char c) {
  return c != '.' && config::is_topic_character(c);
}

std::string text_of_value(const Value& value, TypeKind kind) {
  if (value.kind() == Value::Kind::text) return std::string(value.text());
  if (value.kind() == Value::Kind::integer && kind == TypeKind::date) {
    Arena arena;
    return std::string(format::as_sql_text(value, {.kind = kind}, arena).text());
  }
  std::string text = format::describe_value(value, {.kind = kind});
  std::erase(text, '\'');
  return text;
}

// Throws the fault of a row that can have no topic, from where a guard catches it.
class Refuser final : public TableEncoder {
 public:
  explicit Refuser(const BadRecord& fault) : what_(fault.what()), fix_(fault.fix()) {}

  void encode(const Change&, Batch&) override { throw BadRecord(what_, fix_); }
  void encode_removal(const Change&, const PastRecord&, Batch&) override {}

 private:
  std::string what_;
  std::string fix_;
};

class ChoosingEncoder final : public TableEncoder {
 public:
  ChoosingEncoder(TablePtr table, TopicFamily family)
      : table_(std::move(table)), family_(std::move(family)), chooser_(*table_, family_.destination) {}

  void encode(const Change& change, Batch& batch) override {
    const Batch::Mark start = batch.mark();
    try {
      if (change.operation == Operation::truncate) {
        for (const Topic* topic : family_.topics()) encoder_of(*topic).encode(change, batch);
      } else if (moves(change)) {
        move(change, batch);
      } else {
        send(change, batch);
      }
    } catch (const BadRecord&) {
      batch.truncate(start);
      throw;
    }
  }

  void encode_removal(const Change& cause, const PastRecord& last, Batch& batch) override {
    require(last.topic != nullptr, "a record of a chosen topic names it");
    encoder_of(*last.topic).encode_removal(cause, last, batch);
  }

 private:
  bool moves(const Change& change) {
    if (change.operation != Operation::update || change.before.empty()) return false;
    try {
      old_name_ = chooser_.name_for(change.before);
      return old_name_ != chooser_.name_for(change.after, change.before);
    } catch (const BadRecord&) {
      return true;  // The half that has a topic is still sent.
    }
  }

  void move(const Change& update, Batch& batch) {
    const std::size_t first = batch.records.size();
    Change half = update;
    half.operation = Operation::remove;
    half.after = {};
    half.reread = {};
    send(half, batch);

    cells_.clear();
    for (std::size_t i = 0; i < update.after.size(); ++i)
      cells_.push_back(format::known_value(update.after, update.before, i));
    half = update;
    half.operation = Operation::insert;
    half.before = {};
    half.after = cells_;
    TransactionPlace place;
    if (update.place != nullptr) {
      const auto events = std::ranges::count_if(std::span(batch.records).subspan(first), &Record::is_event);
      place = {update.place->id, update.place->events + events, update.place->table_events + events};
      half.place = &place;
    }
    send(half, batch);
  }

  void send(const Change& change, Batch& batch) {
    TableEncoder* encoder = nullptr;
    try {
      encoder = &encoder_for(change);
    } catch (const BadRecord& fault) {
      family_.guard(std::make_unique<Refuser>(fault))->encode(change, batch);
      return;
    }
    encoder->encode(change, batch);
  }

  TableEncoder& encoder_for(const Change& change) {
    const std::string& name = change.operation == Operation::remove
                                  ? chooser_.name_for(change.before)
                                  : chooser_.name_for(change.after, change.before);
    if (const auto known = encoders_.find(name); known != encoders_.end()) return *known->second;
    const Topic* topic = nullptr;
    try {
      topic = &family_.enter(name);
    } catch (const Failure& failure) {
      throw BadRecord(fmt::format("{}: {}", format::describe_row(change), failure.what()), failure.fix());
    }
    return encoder_of(*topic);
  }

  TableEncoder& encoder_of(const Topic& topic) {
    auto known = encoders_.find(topic.name);
    if (known == encoders_.end()) known = encoders_.emplace(topic.name, family_.encoder_for(topic)).first;
    return *known->second;
  }

  TablePtr table_;
  TopicFamily family_;
  TopicChooser chooser_;
  std::map<std::string, std::unique_ptr<TableEncoder>> encoders_;
  std::string old_name_;
  std::vector<Value> cells_;
};

}  // namespace

void append_topic_value(std::string& name, const Value& value, TypeKind kind) {
  constexpr std::string_view null_name = "null";
  constexpr std::string_view mark = "--";
  constexpr std::size_t digest_digits = 16;
  if (value.is_null()) {
    name += null_name;
    return;
  }
  const std::string text = text_of_value(value, kind);
  if (!text.empty() && text.size() <= topic_value_bytes_max && text != null_name &&
      std::ranges::all_of(text, is_value_character) && text.find(mark) == std::string::npos) {
    name += text;
    return;
  }
  for (const char c : text.substr(0, topic_value_bytes_max - mark.size() - digest_digits))
    name += is_value_character(c) ? c : '_';
  name += mark;
  name += sha256_hex(text).substr(0, digest_digits);
}

bool is_in_family(std::string_view family, std::string_view topic) {
  const std::string_view before = family.substr(0, family.find('{'));
  const std::string_view after = family.substr(family.rfind('}') + 1);
  if (topic.size() <= before.size() + after.size() || !topic.starts_with(before) || !topic.ends_with(after))
    return false;
  return std::ranges::all_of(topic.substr(before.size(), topic.size() - before.size() - after.size()),
                             is_value_character);
}

TopicChooser::TopicChooser(const TableSchema& table, const Destination& family)
    : table_(table),
      column_name_(family.topic_column),
      column_(format::find_column(table, column_name_)),
      before_(family.topic->name.substr(0, family.topic->name.find('{'))),
      after_(family.topic->name.substr(family.topic->name.rfind('}') + 1)) {}

const std::string& TopicChooser::name_for(Row row, Row old_row) {
  const Value value = column_ ? format::known_value(row, old_row, *column_) : Value::absent();
  if (!column_ || (!value.is_null() && value.kind() < Value::Kind::zero_date)) {
    throw BadRecord(fmt::format("{}: column {} chooses its topic, and its value is not known",
                                format::describe_row(table_, row, old_row), printable(column_name_)),
                    "choose the topic by another column");
  }
  name_ = before_;
  append_topic_value(name_, value, table_.columns[*column_].type.kind);
  return name_ += after_;
}

std::unique_ptr<TableEncoder> make_choosing_encoder(TablePtr table, TopicFamily family) {
  return std::make_unique<ChoosingEncoder>(std::move(table), std::move(family));
}

}  // namespace tailrace
