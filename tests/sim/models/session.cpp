#include "sim/models/session.h"

namespace tailrace::sim {
namespace {

// In MySQL's style only the log shows that values were converted.
Fingerprint fingerprint_of(const Definition& definition, bool has_numbers) {
  Fingerprint fingerprint{.last_number = has_numbers ? definition.last_column_number : 0};
  for (const ColumnId& column : definition.columns) {
    fingerprint.columns.push_back({.name = column.name,
                                   .number = has_numbers ? column.number : 0,
                                   .fills_old_rows = column.number == definition.filled_column});
  }
  if (has_numbers) fingerprint.columns[1].revision = std::to_string(definition.conversions);
  // A column with a default may have been dropped again before anyone looked.
  if (has_numbers) fingerprint.columns[0].revision = std::to_string(definition.filled_column);
  return fingerprint;
}

}  // namespace

Position position_at(std::size_t entries) {
  return {std::to_string(entries)};
}

std::size_t entries_before(const Position& position) {
  return std::stoul(position.text);
}

Connection::Connection(SimulatedRuntime& own_runtime, Hazards& own_hazards, Database& own_database,
                       std::size_t host, std::stop_token own_stop)
    : runtime(own_runtime),
      hazards(own_hazards),
      database(own_database),
      stop(std::move(own_stop)),
      host_(host),
      restarts_(database.hosts.at(host).restarts) {
  hazards.call("source.connect", stop, [this] { check_open(); });
}

Connection Connection::open_another() const {
  check_open();
  return {runtime, hazards, database, host_, stop};
}

void Connection::check_open() const {
  const Database::Host& host = database.hosts.at(host_);
  if (host.health == Database::Host::Health::silent) {
    runtime.sleep(std::chrono::seconds(10), stop);
    check_stop(stop);
    throw Outage(fmt::format("host {} is silent", host_));
  }
  if (host.health == Database::Host::Health::down || host.restarts != restarts_)
    throw Outage(fmt::format("the connection to host {} has ended", host_));
}

void Connection::check_current() const {
  check_open();
  if (!is_current()) throw Outage(fmt::format("host {} is no longer the primary", host_));
}

void Connection::await(const std::function<bool()>& holds) const {
  hazards.await(&database, stop, [&] {
    check_current();
    return holds();
  });
}

TableSchema schema_of(const Database& database, const Definition& definition) {
  const bool has_ids = database.style == Database::Style::postgres;
  TableSchema schema{.database = "db", .name = definition.name};
  for (const ColumnId& column : definition.columns) {
    const std::size_t index = schema.columns.size();
    const bool is_text = index == secret_column || column.name == "note";
    schema.columns.push_back({.name = column.name,
                              .type = {is_text ? TypeKind::text : TypeKind::int64},
                              .nullable = index != 0,
                              .in_old_rows = index == 0 || definition.logs_old_rows()});
  }
  if (definition.keyed) schema.key = {definition.key_column};
  schema.fingerprint = fingerprint_of(definition, has_ids);
  if (!has_ids) return schema;
  schema.id = std::to_string(definition.id);
  const Definition* const today = database.find_by_id(definition.id);
  schema.dropped = today == nullptr;
  if (today != nullptr) schema.numbered = today->columns;
  return schema;
}

const SourceInfo& ChangeBuilder::source_info() {
  static const SourceInfo info{"model", "model.Source", {{"stamp", TypeKind::int64}}};
  return info;
}

Row ChangeBuilder::Cells::fill(const Definition& definition, const StoredRow& row) {
  note = std::string(note_marker) + std::to_string(row.version);
  secret = std::string(secret_marker) + std::to_string(row.version);
  values = {Value::of_integer(row.key), Value::of_integer(row.version), Value::of_text(note),
            Value::of_text(secret)};
  for (const ColumnId& added : std::span(definition.columns).subspan(values.size()))
    values.push_back(added.number <= row.last_column_number ? Value::of_integer(-row.version) : Value());
  return values;
}

Change& ChangeBuilder::blank(Operation operation, TablePtr table, Stamp stamp, std::int64_t time_us) {
  origin_ = {Value::of_integer(stamp)};
  change_ = {.operation = operation, .table = std::move(table), .time_us = time_us, .origin = origin_};
  return change_;
}

Change& ChangeBuilder::read(TablePtr table, const Definition& definition, const StoredRow& row,
                            std::int64_t time_us) {
  blank(Operation::read, std::move(table), 0, time_us).after = after_.fill(definition, row);
  return change_;
}

Change& ChangeBuilder::logged(TablePtr table, const Write& write, std::int64_t time_us) {
  blank(write.operation, std::move(table), write.stamp, time_us);
  if (write.after) change_.after = after_.fill(*write.table, *write.after);
  const bool has_whole_old_rows = change_.table->columns.back().in_old_rows;
  if (!write.before || (!has_whole_old_rows && write.after && write.after->key == write.before->key))
    return change_;
  change_.before = before_.fill(*write.table, *write.before);
  if (!has_whole_old_rows) std::fill(before_.values.begin() + 1, before_.values.end(), Value::absent());
  return change_;
}

}  // namespace tailrace::sim
