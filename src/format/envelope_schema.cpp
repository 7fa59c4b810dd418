#include "format/envelope_schema.h"

namespace tailrace::format {
namespace {

Schema row_schema(const std::string& topic, std::string field, std::vector<Schema> columns) {
  Schema schema = optional_field(std::move(field), SchemaType::structure);
  schema.name = topic + ".Value";
  schema.children = std::move(columns);
  return schema;
}

Schema source_schema(const SourceInfo& source) {
  Schema snapshot = enumeration_schema(
      "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental");
  snapshot.optional = true;
  snapshot.default_value = Constant(Value::of_text("false"));
  snapshot.field = "snapshot";

  Schema schema = required_field("source", SchemaType::structure);
  schema.name = source.schema_name;
  schema.version = 1;
  schema.children = {required_field("version", SchemaType::string),
                     required_field("connector", SchemaType::string),
                     required_field("name", SchemaType::string),
                     required_field("ts_ms", SchemaType::int64),
                     snapshot,
                     required_field("db", SchemaType::string),
                     optional_field("sequence", SchemaType::string),
                     optional_field("ts_us", SchemaType::int64),
                     optional_field("ts_ns", SchemaType::int64)};
  for (const OriginField& field : source.fields) {
    const Column column{.name = field.name, .type = {.kind = field.type}, .nullable = field.optional};
    schema.children.push_back(column_schema(column, DecimalMode::string));
  }
  return schema;
}

Schema transaction_schema() {
  Schema schema = optional_field("transaction", SchemaType::structure);
  schema.name = "event.block";
  schema.version = 1;
  schema.children = {required_field("id", SchemaType::string),
                     required_field("total_order", SchemaType::int64),
                     required_field("data_collection_order", SchemaType::int64)};
  return schema;
}

}  // namespace

Schema key_schema(const std::string& topic, std::vector<Schema> columns) {
  return {.type = SchemaType::structure, .name = topic + ".Key", .children = std::move(columns)};
}

Schema envelope_schema(const std::string& topic, std::vector<Schema> before, std::vector<Schema> after,
                       const SourceInfo& source) {
  Schema schema{.type = SchemaType::structure, .name = topic + ".Envelope", .version = 2};
  schema.children = {row_schema(topic, "before", std::move(before)),
                     row_schema(topic, "after", std::move(after)),
                     source_schema(source),
                     transaction_schema(),
                     required_field("op", SchemaType::string),
                     optional_field("ts_ms", SchemaType::int64),
                     optional_field("ts_us", SchemaType::int64),
                     optional_field("ts_ns", SchemaType::int64)};
  return schema;
}

}  // namespace tailrace::format
