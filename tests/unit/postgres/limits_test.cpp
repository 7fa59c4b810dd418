#include <gmock/gmock.h>

#include "base/byte_reader.h"
#include "base/error.h"
#include "codec_fixture.h"
#include "postgres/codec/origin_fields.h"
#include "postgres/codec/row_decoder.h"
#include "postgres/protocol/copy_text.h"

namespace tailrace::postgres::codec_test {
namespace {

TEST(PostgresLimits, ALineIsGivenUpAtItsFirstSurplusColumn) {
  std::string line = std::string(100'000, '\t') + '\n';
  Cells cells;
  EXPECT_THROW(split_copy_line(line, 2, cells), Malformed);
  EXPECT_EQ(cells.size(), 2);
}

TEST(PostgresLimits, ANumberMayHaveAsManyDigitsAsTheServerAllows) {
  const std::string longest = '-' + std::string(131'072, '9') + '.' + std::string(16'383, '9');
  EXPECT_EQ(decoded(oid::numeric, longest), '"' + longest + '"');
  EXPECT_EQ(decoded(oid::numeric, longest + '9'), "invalid");
  EXPECT_EQ(decoded(oid::money, longest + '9'), "invalid");
}

TEST(PostgresLimits, DelimitersInQuotesAreNoItems) {
  EXPECT_EQ(decoded(oid::array(oid::text), R"({",\",\\",a,","})"), R"([",\",\\","a",","])");
  EXPECT_EQ(decoded(oid::array(oid::text), R"({a",b,c})"), "invalid");
}

TEST(PostgresNames, OneThatIsNotUtf8IsRefused) {
  const auto describe = [](const TableSchema& head, const std::string& column) {
    return RowDecoder(head, {{.name = column, .type = oid::text}}, {}, {}).schema();
  };
  EXPECT_EQ(describe({"é", {"é", "é"}}, "é")->columns.size(), 1);
  EXPECT_THROW(describe({"d", {"s", "t"}}, "\xE9"), Failure);
  EXPECT_THROW(describe({"d", {"s", "\xE9"}}, "c"), Failure);
  EXPECT_THROW(describe({"\xE9", {"s", "t"}}, "c"), Failure);
}

TEST(PostgresNames, ALabelThatIsNotUtf8IsInNoSchema) {
  TypeCatalog catalog = sample_catalog();
  catalog.types[oid::mood].labels = {"a", "\xE9", "é"};
  EXPECT_THAT(ColumnCodec(catalog, oid::mood, -1).type().labels, testing::ElementsAre("a", "é"));
}

TEST(PostgresNames, AnOriginThatIsNotUtf8IsNull) {
  for (const std::string name : {"é", "\xE9"}) {
    OriginFields fields;
    fields.begin(1, std::nullopt);
    fields.set_replication_origin(name, {});
    Change change;
    fields.stamp(change, {});
    EXPECT_EQ(std::ranges::count(change.origin, Value::Kind::text, &Value::kind), name == "é" ? 1 : 0);
  }
}

}  // namespace
}  // namespace tailrace::postgres::codec_test
