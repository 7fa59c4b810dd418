#include "format/layouts/envelope.h"

#include <algorithm>

#include "base/error.h"
#include "base/version.h"

namespace tailrace::format {
namespace {

// The fields that every source block begins with.
enum SourceField : std::uint8_t {
  release,
  connector,
  name,
  time_ms,
  snapshot,
  db,
  sequence,
  time_us,
  time_ns
};
constexpr std::array<std::string_view, 9> source_names{"version", "connector", "name",  "ts_ms", "snapshot",
                                                       "db",      "sequence",  "ts_us", "ts_ns"};
constexpr std::array<std::string_view, 6> envelope_names{"source", "transaction", "op",
                                                         "ts_ms",  "ts_us",       "ts_ns"};

std::string_view release_text() {
  static const std::string text = "tailrace-" + std::string(version());
  return text;
}

}  // namespace

Envelope::Envelope(const Context& context, const TableSchema& table)
    : context_(context), source_(source_names.size()) {
  source_[release] = Value::of_text(release_text());
  source_[connector] = Value::of_text(context.source.connector);
  source_[name] = Value::of_text(context.pipeline_name);
  source_[db] = Value::of_text(table.database);
  for (const OriginField& field : context.source.fields) {
    if (field.from == OriginField::From::change) origin_places_.push_back(source_.size());
    Value& value = source_.emplace_back();
    if (field.from == OriginField::From::schema_name) value = Value::of_text(table.name.schema);
    const bool names_none = table.kind == TableSchema::Kind::statements && table.name.table.empty();
    if (field.from == OriginField::From::table_name && !names_none) value = Value::of_text(table.name.table);
  }
}

Schema Envelope::source_schema() const {
  std::vector<Schema> fields;
  fields.reserve(source_.size());
  for (const std::string_view field : source_names)
    fields.push_back(required_field(std::string(field),
                                    field.starts_with("ts_") ? SchemaType::int64 : SchemaType::string));
  fields[snapshot] =
      named("snapshot",
            enumeration_schema(
                "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"),
            true);
  fields[snapshot].default_value = Constant(Value::of_text("false"));
  for (const SourceField field : {sequence, time_us, time_ns}) fields[field].optional = true;
  for (const SourceField field : {release, connector, name, db})
    fields[field].fixed = Constant(source_[field]);
  for (const OriginField& field : context_.source.fields) {
    Schema schema =
        column_schema({.name = field.name, .type = {.kind = field.type}, .nullable = field.optional}, {});
    if (field.from != OriginField::From::change) schema.fixed = Constant(source_[fields.size()]);
    fields.push_back(std::move(schema));
  }
  return context_.structure(context_.source.schema_name, 1, std::move(fields));
}

std::vector<Schema> Envelope::schemas() const {
  const Schema place =
      structure("event.block", 1,
                {required_field("id", SchemaType::string), required_field("total_order", SchemaType::int64),
                 required_field("data_collection_order", SchemaType::int64)});
  return {named("source", source_schema(), false),    named("transaction", place, true),
          required_field("op", SchemaType::string),   optional_field("ts_ms", SchemaType::int64),
          optional_field("ts_us", SchemaType::int64), optional_field("ts_ns", SchemaType::int64)};
}

std::span<const Value> Envelope::values(const Event& event) {
  const Change& change = event.change;
  require(change.origin.size() == origin_places_.size(), "a change has the origin that its source declares");
  const Value read_mark = Value::of_text(change.incremental ? "incremental" : "true");
  source_[time_ms] = Value::of_integer(change.time_us / 1000);
  const Value stream_mark = context_.settings.snapshot_false ? Value::of_text("false") : Value();
  source_[snapshot] = change.operation == Operation::read ? read_mark : stream_mark;
  source_[sequence] = change.sequence;
  source_[time_us] = Value::of_integer(change.time_us);
  source_[time_ns] =
      Value::of_integer(static_cast<std::int64_t>(static_cast<std::uint64_t>(change.time_us) * 1000));
  for (std::size_t i = 0; i < origin_places_.size(); ++i) source_[origin_places_[i]] = change.origin[i];

  transaction_ = {};
  if (const TransactionPlace* place = change.place) {
    transaction_ = {Value::of_text(place->id), Value::of_integer(place->events + event.earlier + 1),
                    Value::of_integer(place->table_events + event.earlier + 1)};
  }
  op_ = event.op;
  values_ = {Value::of_list(source_),
             change.place != nullptr ? Value::of_list(transaction_) : Value(),
             Value::of_text({&op_, 1}),
             Value::of_integer(event.now_ns / 1'000'000),
             Value::of_integer(event.now_ns / 1000),
             Value::of_integer(event.now_ns)};
  return values_;
}

std::pair<Schema, const Value*> Envelope::find(std::string_view parent, std::string_view field) const {
  std::vector<Schema> fields = schemas();
  const Value* values = values_.data();
  if (!parent.empty()) {
    values = parent == "source" ? source_.data() : transaction_.data();
    fields = std::vector(fields[parent == "source" ? source : transaction].children);
  }
  const auto found = std::ranges::find(fields, field, &Schema::field);
  require(found != fields.end(), "the settings name only fields that the envelope has");
  return {*found, values + (found - fields.begin())};
}

void Envelope::add_edits(std::vector<Edit>& edits) const {
  for (std::size_t i = 0; i < source_.size(); ++i) {
    const bool is_shared = i < source_names.size();
    edits.push_back({"source",
                     is_shared ? source_names[i] : context_.source.fields[i - source_names.size()].name,
                     source_[i]});
  }
  edits.push_back({{}, "transaction", {}});
  for (std::size_t i = op; i < field_count; ++i) edits.push_back({{}, envelope_names[i], values_[i]});
}

}  // namespace tailrace::format
