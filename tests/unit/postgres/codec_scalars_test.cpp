#include <gtest/gtest.h>

#include "codec_fixture.h"

namespace tailrace::postgres::codec_test {
namespace {

std::string amount(std::string_view text, int scale) {
  return decoded(oid::money, text, -1, {.money_scale = scale});
}

TEST(IntegerCodec, RefusesWhatItsTypeCannotHold) {
  EXPECT_EQ(decoded(oid::int2, "32768"), "invalid");
  EXPECT_EQ(decoded(oid::int4, "-2147483649"), "invalid");
  EXPECT_EQ(decoded(oid::int8, "9223372036854775808"), "invalid");
  for (const char* text : {"", "-", "1 ", "1.0"}) EXPECT_EQ(decoded(oid::int8, text), "invalid") << text;
}

TEST(RealCodec, KeepsSignedZerosSubnormalsAndInfinities) {
  EXPECT_EQ(decoded(oid::float8, "-0"), "-0.0");
  EXPECT_EQ(decoded(oid::float8, "5e-324"), "4.9E-324");
  EXPECT_EQ(decoded(oid::float4, "1e-45"), "1.4E-45");
  EXPECT_EQ(decoded(oid::float4, "0.1"), "0.1");
  EXPECT_EQ(decoded(oid::float4, "-Infinity"), R"("-Infinity")");
  EXPECT_EQ(decoded(oid::float8, "1.5x"), "invalid");
}

TEST(NumericCodec, ReadsScalesBeyondThePrecisionAndBelowZero) {
  const Type tiny = ColumnCodec({}, oid::numeric, numeric_modifier(3, 1000)).type();
  EXPECT_EQ(std::pair(tiny.precision, tiny.scale), std::pair(3, 1000));
  const Type huge = ColumnCodec({}, oid::numeric, numeric_modifier(1000, -1000)).type();
  EXPECT_EQ(std::pair(huge.precision, huge.scale), std::pair(1000, -1000));
}

TEST(NumericCodec, TakesOnlyPlainNotationAndTheSpecialValues) {
  EXPECT_EQ(decoded(oid::numeric, "-Infinity"), R"("NEGATIVE_INFINITY")");
  for (const char* text : {"", "-", ".5", "5.", "1e3", "1.2.3", "nan"})
    EXPECT_EQ(decoded(oid::numeric, text), "invalid") << text;
}

TEST(MoneyCodec, ReadsAnyLocale) {
  EXPECT_EQ(amount("-$0.05", 2), R"("-0.05")");
  EXPECT_EQ(amount("($1,234.56)", 2), R"("-1234.56")");
  EXPECT_EQ(amount("1.234,56- €", 2), R"("-1234.56")");
  EXPECT_EQ(amount("Fr. 1’234.56", 2), R"("1234.56")");
  EXPECT_EQ(amount("￥1,234", 0), R"("1234")");
  EXPECT_EQ(amount("1.500 KWD", 3), R"("1.500")");
  EXPECT_EQ(amount("$", 0), "invalid");
}

TEST(ByteaCodec, TakesOnlyTheHexForm) {
  EXPECT_EQ(decoded(oid::bytea, "\\x"), R"("")");
  for (const char* text : {"", "ab", "\\x0", "\\x0g", "\\xg0"})
    EXPECT_EQ(decoded(oid::bytea, text), "invalid") << text;
}

TEST(BitsCodec, DropsHighZeroBytes) {
  EXPECT_EQ(decoded(oid::bit, "0000000000000001", 16), R"("AQ==")");
  EXPECT_EQ(decoded(oid::bit, "100000000", 9), R"("AAE=")");
  EXPECT_EQ(decoded(oid::varbit, "000"), R"("")");
  EXPECT_EQ(decoded(oid::varbit, "012"), "invalid");
}

TEST(BitsCodec, MakesABooleanOfADeclaredLengthOfOne) {
  EXPECT_EQ(decoded(oid::varbit, "0", 1), "false");
  EXPECT_EQ(decoded(oid::varbit, "", 1), "invalid");
}

TEST(TextCodec, RefusesBytesThatAreNotUtf8) {
  const TypeCatalog catalog = sample_catalog();
  EXPECT_EQ(decoded(oid::one_byte_char, "\xE9", -1, catalog), "invalid");
  for (const Oid type : {oid::text, oid::json, oid::mood, oid::unknown}) {
    EXPECT_EQ(decoded(type, "caf\xE9", -1, catalog), "invalid") << type;
    EXPECT_EQ(decoded(type, "café", -1, catalog), R"("café")") << type;
  }
  EXPECT_EQ(decoded(oid::hstore, "\"\xE9\"=>NULL", -1, catalog), "invalid");
  EXPECT_EQ(decoded(oid::array(oid::text), "{\xE9}", -1, catalog), "invalid");
  EXPECT_EQ(decoded(oid::array(oid::text), "{{\xE9}}", -1, catalog), "invalid");
  EXPECT_EQ(decoded(oid::money, "1.00 \xA3", -1, catalog), R"("1.00")");
}

TEST(TextCodec, NotesOnlyAWidthThatPads) {
  EXPECT_EQ(ColumnCodec({}, oid::bpchar, 9).type().precision, 5);
  EXPECT_EQ(ColumnCodec({}, oid::varchar, 9).type().precision, 0);
}

TEST(HstoreCodec, GivesAJsonObject) {
  const ColumnCodec codec(sample_catalog(), oid::hstore, -1);
  Arena arena;
  EXPECT_EQ(codec.decode("", arena).text(), "{}");
  EXPECT_EQ(codec.decode("\"a\\\"\\\\\"=>\"x\n\x1F\", \"=>\"=>\"NULL\"", arena).text(),
            R"({"a\"\\":"x\n\u001F","=>":"NULL"})");
  for (const char* text :
       {"=>", R"("a")", R"("a"=>)", R"("a"=>"b)", R"("a"=>NULL, )", R"("a"=>NULL"b"=>NULL)"})
    EXPECT_EQ(codec.decode(text, arena).kind(), Value::Kind::invalid) << text;
}

TEST(HstoreCodec, IsNotForAnotherTypeOfThatName) {
  const TypeCatalog catalog{
      .types = {{oid::hstore, {.name = "hstore", .form = TypeDefinition::Form::other}}}};
  EXPECT_EQ(decoded(oid::hstore, "(1,2)", -1, catalog), R"x("(1,2)")x");
}

}  // namespace
}  // namespace tailrace::postgres::codec_test
