#include "base/clock.h"
#include "format/encoders.h"
#include "format/layouts/envelope.h"
#include "format/notices.h"

// The encoders of PostgreSQL's logical messages and of MySQL's DDL statements.
namespace tailrace::format {
namespace {

class MessageEncoder final : public InsertEncoder {
 public:
  MessageEncoder(const Context& context, TablePtr table, const Destination& to)
      : plan_(std::move(table), context.settings),
        envelope_(context, plan_.table()),
        writer_(context,
                context.structure("io.debezium.connector.postgresql.MessageKey", 1, {plan_.columns()[0]}),
                value_schema(context), to) {}

  void encode(const Change& change, Batch& batch) override {
    const Event event{change, 'm', plan_.convert(change), wall_time_ns()};
    const std::span<const Value> values = envelope_.values(event);
    const std::array fields{values[Envelope::op], values[Envelope::ts_ms], values[Envelope::source],
                            values[Envelope::transaction], event.after()};
    writer_.add(batch, event.rows.after[0].text(), fields).is_event = true;
  }

 private:
  Schema value_schema(const Context& context) const {
    const std::vector<Schema> fields = envelope_.schemas();
    const Schema message = context.structure("io.debezium.connector.postgresql.Message", 1,
                                             {plan_.columns().begin(), plan_.columns().end()});
    return context.structure("io.debezium.connector.postgresql.MessageValue", 1,
                             {fields[Envelope::op], fields[Envelope::ts_ms], fields[Envelope::source],
                              fields[Envelope::transaction], named("message", message, false)});
  }

  RowPlan plan_;
  Envelope envelope_;
  NoticeWriter writer_;
};

Schema list_field(std::string field, Schema item, bool optional) {
  return named(std::move(field), {.type = SchemaType::array, .children = {std::move(item)}}, optional);
}

// The schema of an item of tableChanges. That list is always empty, but a registry compares its schema with
// the one that Debezium registered.
Schema table_change_schema(const Context& context) {
  using enum SchemaType;
  const Schema column = context.structure(
      "io.debezium.connector.schema.Column", 1,
      {required_field("name", string), required_field("jdbcType", int32), optional_field("nativeType", int32),
       required_field("typeName", string), optional_field("typeExpression", string),
       optional_field("charsetName", string), optional_field("length", int32), optional_field("scale", int32),
       required_field("position", int32), optional_field("optional", boolean),
       optional_field("autoIncremented", boolean), optional_field("generated", boolean),
       optional_field("comment", string), optional_field("defaultValueExpression", string),
       list_field("enumValues", {}, true)});
  const Schema table = context.structure(
      "io.debezium.connector.schema.Table", 1,
      {optional_field("defaultCharsetName", string), list_field("primaryKeyColumnNames", {}, true),
       list_field("columns", column, false), optional_field("comment", string)});
  return context.structure(
      "io.debezium.connector.schema.Change", 1,
      {required_field("type", string), required_field("id", string), named("table", table, true)});
}

class StatementEncoder final : public InsertEncoder {
 public:
  StatementEncoder(const Context& context, TablePtr table, const Destination& to)
      : plan_(std::move(table), context.settings),
        envelope_(context, plan_.table()),
        writer_(
            context,
            context.structure("io.debezium.connector.mysql.SchemaChangeKey", 1,
                              {required_field("databaseName", SchemaType::string)}),
            context.structure(
                "io.debezium.connector.mysql.SchemaChangeValue", 1,
                {envelope_.schemas()[Envelope::source], required_field("ts_ms", SchemaType::int64),
                 optional_field("databaseName", SchemaType::string),
                 optional_field("schemaName", SchemaType::string), optional_field("ddl", SchemaType::string),
                 list_field("tableChanges", table_change_schema(context), false)}),
            to) {}

  void encode(const Change& change, Batch& batch) override {
    const Event event{change, 'c', plan_.convert(change), wall_time_ns()};
    const std::span<const Value> values = envelope_.values(event);
    const Value& database = event.rows.after[0];
    const std::array fields{values[Envelope::source], values[Envelope::ts_ms], database, Value(),
                            event.rows.after[1],      Value::of_list({})};
    // One partition keeps all statements in order.
    writer_.add(batch, database.text(), fields).partition = 0;
  }

 private:
  RowPlan plan_;
  Envelope envelope_;
  NoticeWriter writer_;
};

}  // namespace

std::unique_ptr<TableEncoder> make_message_encoder(const Context& context, TablePtr table,
                                                   const Destination& to) {
  return std::make_unique<MessageEncoder>(context, std::move(table), to);
}

std::unique_ptr<TableEncoder> make_statement_encoder(const Context& context, TablePtr table,
                                                     const Destination& to) {
  return std::make_unique<StatementEncoder>(context, std::move(table), to);
}

}  // namespace tailrace::format
