#include "format/layouts/envelope.h"

#include <algorithm>

#include "base/error.h"
#include "base/version.h"
#include "format/values/releases.h"

namespace tailrace::format {
namespace {

// The fields that every source block begins with.
enum SourceField : std::uint8_t {
  program,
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

std::vector<std::string> source_names_of(const SourceInfo& source) {
  std::vector<std::string> names(source_names.begin(), source_names.end());
  for (const OriginField& field : source.fields) names.push_back(field.name);
  return names;
}

bool has_source_field(DebeziumRelease debezium, std::string_view field) {
  if (field == "sequence") return debezium >= since::sequence;
  if (field == "ts_us" || field == "ts_ns") return debezium >= since::fine_times;
  return !field.starts_with("origin") || debezium >= since::replication_origin;
}

std::vector<Envelope::Field> envelope_fields_of(DebeziumRelease debezium) {
  using enum Envelope::Field;
  if (debezium >= since::transaction_before_op) return {source, transaction, op, ts_ms, ts_us, ts_ns};
  if (debezium >= since::fine_times) return {source, op, ts_ms, ts_us, ts_ns, transaction};
  if (debezium >= since::transaction_block) return {source, op, ts_ms, transaction};
  return {source, op, ts_ms};
}

const char* snapshot_marks_of(DebeziumRelease debezium) {
  if (debezium >= since::all_snapshot_marks)
    return "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental";
  return debezium >= since::incremental_reads ? "true,last,false,incremental" : "true,last,false";
}

}  // namespace

std::vector<std::string> envelope_field_names(const SourceInfo& source, DebeziumRelease release) {
  std::vector<std::string> names{"before", "after"};
  for (const Envelope::Field field : envelope_fields_of(release))
    names.emplace_back(envelope_names.at(field));
  for (const std::string& field : source_names_of(source)) {
    if (has_source_field(release, field)) names.push_back("source." + field);
  }
  return names;
}

Envelope::Envelope(const Context& context, const TableSchema& table)
    : context_(context), sent_(envelope_fields_of(context.settings.release)) {
  const std::vector<std::string> names = source_names_of(context.source);
  source_.resize(names.size());
  std::size_t unsent = names.size();
  for (const std::string& field : names)
    source_places_.push_back(has_source_field(context.settings.release, field) ? sent_source_count_++
                                                                               : --unsent);

  in_source(program) = Value::of_text(release_text());
  in_source(connector) = Value::of_text(context.source.connector);
  in_source(name) = Value::of_text(context.pipeline_name);
  in_source(db) = Value::of_text(table.database);
  std::size_t index = source_names.size();
  for (const OriginField& field : context.source.fields) {
    if (field.from == OriginField::From::change) origin_places_.push_back(source_places_[index]);
    Value& value = in_source(index++);
    if (field.from == OriginField::From::schema_name) value = Value::of_text(table.name.schema);
    const bool names_none = table.kind == TableSchema::Kind::statements && table.name.table.empty();
    if (field.from == OriginField::From::table_name && !names_none) value = Value::of_text(table.name.table);
  }
}

// All of them, in the order of the newest release.
std::vector<Schema> Envelope::source_fields() const {
  std::vector<Schema> fields;
  fields.reserve(source_.size());
  for (const std::string_view field : source_names)
    fields.push_back(required_field(std::string(field),
                                    field.starts_with("ts_") ? SchemaType::int64 : SchemaType::string));
  fields[snapshot] =
      named("snapshot", enumeration_schema(snapshot_marks_of(context_.settings.release)), true);
  fields[snapshot].default_value = Constant(Value::of_text("false"));
  for (const SourceField field : {sequence, time_us, time_ns}) fields[field].optional = true;
  for (const SourceField field : {program, connector, name, db})
    fields[field].fixed = Constant(in_source(field));
  for (const OriginField& field : context_.source.fields) {
    Schema schema =
        column_schema({.name = field.name, .type = {.kind = field.type}, .nullable = field.optional}, {});
    if (field.from != OriginField::From::change) schema.fixed = Constant(in_source(fields.size()));
    fields.push_back(std::move(schema));
  }
  return fields;
}

Schema Envelope::source_schema() const {
  const DebeziumRelease release = context_.settings.release;
  std::vector<Schema> fields = source_fields();
  std::erase_if(fields, [&](const Schema& field) { return !has_source_field(release, field.field); });
  return context_.structure(context_.source.schema_name, release >= since::source_version ? 1 : 0,
                            std::move(fields));
}

std::vector<Schema> Envelope::schemas() const {
  const int version = first_schema_version(context_.settings.release);
  const Schema place =
      structure(version == 0 ? "" : "event.block", version,
                {required_field("id", SchemaType::string), required_field("total_order", SchemaType::int64),
                 required_field("data_collection_order", SchemaType::int64)});
  return {named("source", source_schema(), false),    named("transaction", place, true),
          required_field("op", SchemaType::string),   optional_field("ts_ms", SchemaType::int64),
          optional_field("ts_us", SchemaType::int64), optional_field("ts_ns", SchemaType::int64)};
}

std::span<const Value> Envelope::values(const Event& event) {
  const Change& change = event.change;
  require(change.origin.size() == origin_places_.size(), "a change has the origin that its source declares");
  const bool is_incremental = change.incremental && context_.settings.release >= since::incremental_reads;
  const Value read_mark = Value::of_text(is_incremental ? "incremental" : "true");
  in_source(time_ms) = Value::of_integer(change.time_us / 1000);
  const Value stream_mark = context_.settings.snapshot_false ? Value::of_text("false") : Value();
  in_source(snapshot) = change.operation == Operation::read ? read_mark : stream_mark;
  in_source(sequence) = change.sequence;
  in_source(time_us) = Value::of_integer(change.time_us);
  in_source(time_ns) =
      Value::of_integer(static_cast<std::int64_t>(static_cast<std::uint64_t>(change.time_us) * 1000));
  for (std::size_t i = 0; i < origin_places_.size(); ++i) source_[origin_places_[i]] = change.origin[i];

  transaction_ = {};
  if (const TransactionPlace* place = change.place) {
    transaction_ = {Value::of_text(place->id), Value::of_integer(place->events + event.earlier + 1),
                    Value::of_integer(place->table_events + event.earlier + 1)};
  }
  op_ = event.op == 'r' && context_.settings.reads_as_inserts ? 'c' : event.op;
  values_ = {Value::of_list(Row(source_).first(sent_source_count_)),
             change.place != nullptr ? Value::of_list(transaction_) : Value(),
             Value::of_text({&op_, 1}),
             Value::of_integer(event.now_ns / 1'000'000),
             Value::of_integer(event.now_ns / 1000),
             Value::of_integer(event.now_ns)};
  return values_;
}

std::pair<Schema, const Value*> Envelope::find(std::string_view parent, std::string_view field) const {
  std::vector<Schema> fields = parent == "source" ? source_fields() : schemas();
  if (parent == "transaction") fields = std::vector(fields[transaction].children);
  const auto found = std::ranges::find(fields, field, &Schema::field);
  require(found != fields.end(), "the settings name only fields that the envelope has");
  const auto index = static_cast<std::size_t>(found - fields.begin());
  if (parent == "source") return {*found, &in_source(index)};
  return {*found, parent.empty() ? &values_.at(index) : &transaction_.at(index)};
}

void Envelope::add_edits(std::vector<Edit>& edits) const {
  for (std::size_t i = 0; i < source_.size(); ++i) {
    const bool is_shared = i < source_names.size();
    edits.push_back({"source",
                     is_shared ? source_names[i] : context_.source.fields[i - source_names.size()].name,
                     in_source(i)});
  }
  edits.push_back({{}, "transaction", {}});
  for (std::size_t i = op; i < field_count; ++i)
    edits.push_back({.field = envelope_names[i], .value = values_[i], .is_required = i == op});
}

}  // namespace tailrace::format
