#include <gmock/gmock.h>

#include "fixture.h"
#include "format/encodings/json_schema.h"

namespace tailrace::format {
namespace {

constexpr std::size_t before_field = 0;
constexpr std::size_t after_field = 1;

Json last_column_schema(const EncodedTable& encoding, std::size_t row_field) {
  return encoding.last_event()["schema"]["fields"][row_field]["fields"].back();
}

std::string signature_of(const Type& type, const FormatSettings& settings = {},
                         const std::string& name = "id") {
  return EncodedTable(make_table("t", {{name, type, false}}, {0}), settings).signature();
}

TEST(ColumnSchema, ShowsADefaultAsItWouldShowAValue) {
  const Column price{"price", {TypeKind::decimal, 6, 2}, false, Constant(text("1.10"))};
  EXPECT_EQ(schema_json(column_schema(price, {{DecimalMode::string}})),
            R"({"type":"string","optional":false,"default":"1.10"})");
  EXPECT_EQ(schema_json(column_schema(price, {{DecimalMode::real}})),
            R"({"type":"double","optional":false,"default":1.1})");
  EXPECT_THAT(schema_json(column_schema(price, {{DecimalMode::precise}})),
              testing::EndsWith(R"("6"},"default":"bg=="})"));
}

TEST(ColumnSchema, LeavesOutADefaultThatIsAStructureOrCannotBeRepresented) {
  for (const Column& column : {Column{"a", {TypeKind::variable_decimal}, true, Constant(text("1"))},
                               Column{"b", {TypeKind::decimal, 6, 2}, true, Constant(text("NaN"))}})
    EXPECT_TRUE(column_schema(column, {{DecimalMode::precise}}).default_value.value().is_null())
        << column.name;
}

TEST(ColumnSchema, DescribesAMapByKeysAndValues) {
  EXPECT_THAT(schema_json(column_schema({"shape", {TypeKind::geometry}}, {{DecimalMode::string}})),
              testing::HasSubstr(
                  R"({"type":"map","keys":{"type":"string","optional":false},)"
                  R"("values":{"type":"string","optional":false},"optional":true,"field":"extensions"})"));
}

TEST(WidenedSchema, AllowsANullInARequiredColumnForThatRowOnly) {
  EncodedTable encoding(table_with({}, false), encoded_as(EncodingType::json_with_schema));
  encoding.insert({integer(1), {}});
  EXPECT_EQ(last_column_schema(encoding, after_field)["optional"], true);
  encoding.insert({integer(1), text("a")});
  EXPECT_EQ(last_column_schema(encoding, after_field)["optional"], false);
  EXPECT_EQ(encoding.key(0), encoding.key(1));
}

TEST(WidenedSchema, AllowsANullAmongRequiredItems) {
  EncodedTable encoding(table_with(array_of(array_of({.kind = TypeKind::enumeration, .labels = {"a"}}))),
                        encoded_as(EncodingType::json_with_schema));
  const Cells inner{text("a"), {}};
  const Cells outer{Value::of_list(inner)};
  encoding.insert({integer(1), Value::of_list(outer)});
  EXPECT_EQ(last_column_schema(encoding, after_field)["items"]["items"]["optional"], true);
}

TEST(WidenedSchema, MakesAStringOfTheRowThatHasSeveralDimensions) {
  EncodedTable encoding(table_with(array_of({TypeKind::bytes})), encoded_as(EncodingType::json_with_schema));
  encoding.encode(Operation::update, {integer(1), Value::of_list({})}, {integer(1), text("{{a},{b}}")});
  EXPECT_EQ(last_column_schema(encoding, before_field)["type"], "array");
  EXPECT_EQ(last_column_schema(encoding, after_field).dump(),
            R"({"type":"string","optional":true,"field":"v"})");
  EXPECT_EQ(encoding.last_event()["payload"]["after"]["v"], "{{a},{b}}");
}

TEST(WidenedSchema, CoversKeysToo) {
  EncodedTable encoding(table_with({}), encoded_as(EncodingType::json_with_schema));
  encoding.insert({{}, {}});
  EXPECT_EQ(Json::parse(*encoding.key(0))["schema"]["fields"][0]["optional"], true);
}

TEST(WidenedSchema, StaysRightWithMoreVariantsThanAreKept) {
  constexpr unsigned column_count = 6;
  std::vector<Column> columns(column_count, Column{.nullable = false});
  for (unsigned i = 0; i < column_count; ++i) columns[i].name = std::to_string(i);
  EncodedTable encoding(make_table("t", columns, {}), encoded_as(EncodingType::json_with_schema));
  for (unsigned nulls = 0; nulls < 2U << column_count; ++nulls) {
    Cells row(column_count);
    for (unsigned i = 0; i < column_count; ++i)
      if (((nulls >> i) & 1U) == 0) row[i] = text("a");
    encoding.insert(row);
    const Json fields = encoding.last_event()["schema"]["fields"][after_field]["fields"];
    for (unsigned i = 0; i < column_count; ++i) ASSERT_EQ(fields[i]["optional"], row[i].is_null());
  }
}

// Pipelines store it, so a release that changed it would stop them all.
TEST(KeySignature, IsStable) {
  EXPECT_EQ(signature_of({TypeKind::int32}), "a390c90654b5f610");
}

TEST(KeySignature, IgnoresChangesThatLeaveKeyBytesAlone) {
  EXPECT_EQ(signature_of({TypeKind::int32}), signature_of({TypeKind::int64}));
  EXPECT_EQ(signature_of({TypeKind::int32}),
            signature_of({TypeKind::int32}, {.values = {DecimalMode::precise}}));
  EXPECT_EQ(signature_of({TypeKind::text}), signature_of({TypeKind::uuid}));
  EXPECT_EQ(signature_of({TypeKind::decimal, 9, 2}), signature_of({TypeKind::decimal, 12, 2}));
  EXPECT_EQ(signature_of({TypeKind::timestamp, 0}), signature_of({TypeKind::timestamp, 3}));
}

TEST(KeySignature, FollowsChangesThatAlterKeyBytes) {
  EXPECT_NE(signature_of({TypeKind::int32}), signature_of({TypeKind::int32}, {}, "renamed"));
  EXPECT_NE(signature_of({TypeKind::int32}), signature_of({TypeKind::text}));
  EXPECT_NE(signature_of({TypeKind::text, 4}), signature_of({TypeKind::text, 8}));
  EXPECT_NE(signature_of({TypeKind::decimal, 9, 2}), signature_of({TypeKind::decimal, 9, 3}));
  EXPECT_NE(signature_of({TypeKind::decimal, 9, 2}),
            signature_of({TypeKind::decimal, 9, 2}, {.values = {DecimalMode::precise}}));
  EXPECT_NE(signature_of({TypeKind::timestamp, 3}), signature_of({TypeKind::timestamp, 6}));
  EXPECT_NE(signature_of({TypeKind::int32}),
            signature_of({TypeKind::int32}, encoded_as(EncodingType::json_with_schema)));
  EXPECT_NE(signature_of({TypeKind::int32}, encoded_as(EncodingType::json_with_schema)),
            signature_of({TypeKind::int64}, encoded_as(EncodingType::json_with_schema)));
}

}  // namespace
}  // namespace tailrace::format
