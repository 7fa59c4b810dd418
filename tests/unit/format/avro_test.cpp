#include <gmock/gmock.h>

#include "fixture.h"
#include "format/encodings/avro_schema.h"
#include "format/encodings/avro_value.h"

namespace tailrace::format {
namespace {

using namespace std::string_literals;

std::string avro_bytes(const Schema& schema, const Value& value) {
  Buffer out;
  write_avro(out, schema, value);
  return std::string(out.view());
}

TEST(Avro, WritesLongsAsItsSpecificationShows) {
  const Schema number{.type = SchemaType::int64};
  EXPECT_EQ(avro_bytes(number, integer(0)), "\0"s);
  EXPECT_EQ(avro_bytes(number, integer(-64)), "\x7F");
  EXPECT_EQ(avro_bytes(number, integer(64)), "\x80\x01");
  EXPECT_EQ(avro_bytes(number, integer(INT64_MIN)), std::string(9, '\xFF') + '\x01');
}

TEST(Avro, PutsAColumnsDefaultFirstInItsUnionAndStillWritesNull) {
  const Schema column = column_schema({"n", {TypeKind::int32}, true, Constant(integer(42))}, {});
  EXPECT_EQ(avro_schema_json(column), R"([{"type":"int","connect.default":42},"null"])");
  EXPECT_EQ(avro_bytes(column, {}), "\x02");
}

TEST(Avro, MakesNamesLegalAndRefusesTwoThatBecomeOne) {
  EXPECT_EQ(avro_full_name(structure("a-b.9t.Value", 0, {})), "a_b._9t.Value");
  const Schema twins =
      structure("t", 0, {required_field("a b", SchemaType::int32), required_field("a-b", SchemaType::int32)});
  EXPECT_THROW(avro_schema_json(twins), Failure);
}

TEST(Avro, GivesARowThatMisfitsASchemaOfItsOwn) {
  EncodedTable encoding(table_with(array_of({TypeKind::int32}), false), encoded_as(EncodingType::avro));
  const Cells items{integer(5), {}};
  for (const Value& v : {Value::of_list(items), Value(), text("{{1}}")}) encoding.insert({integer(1), v});
  EXPECT_EQ(encoding.decoded(0)["after"].dump(), R"({"id":1,"v":[5,null]})");
  EXPECT_EQ(encoding.decoded(1)["after"].dump(), R"({"id":1,"v":null})");
  EXPECT_EQ(encoding.decoded(2)["after"].dump(), R"({"id":1,"v":"{{1}}"})");
  EXPECT_EQ(encoding.key(0), encoding.key(2));
}

TEST(Avro, ReadsNothingThatIsCutShortOrTooLong) {
  EncodedTable encoding(table_with({}), encoded_as(EncodingType::avro));
  encoding.insert({integer(1), text("abc")});
  const std::string whole(*encoding.value(0));
  const Encoding& values = *encoding.format.context().values;
  Buffer scratch;
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(values.to_json(whole.substr(0, size), scratch)) << size;
  EXPECT_FALSE(values.to_json(whole + 'x', scratch));
}

TEST(Avro, RefusesASchemaThatNestsWithoutEnd) {
  EXPECT_FALSE(parse_avro_schema(R"({"type":"record","name":"a","fields":[{"name":"f","type":"a"}]})"));
  EXPECT_FALSE(parse_avro_schema(std::string(100'000, '[')));
}

}  // namespace
}  // namespace tailrace::format
