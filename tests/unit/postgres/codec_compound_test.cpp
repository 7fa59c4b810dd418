#include <gmock/gmock.h>

#include "codec_fixture.h"

namespace tailrace::postgres::codec_test {
namespace {

std::string geometry_json(std::string_view wkb, std::string_view extensions) {
  return R"({"wkb":")" + std::string(wkb) + R"(","srid":null,"extensions":)" + std::string(extensions) + '}';
}

TEST(ArrayCodec, ReadsEmptyArraysAndAnyLowerBound) {
  EXPECT_EQ(decoded(oid::array(oid::int4), "{}"), "[]");
  EXPECT_EQ(decoded(oid::array(oid::int4), "[-2:-1]={NULL,8}"), "[null,8]");
}

TEST(ArrayCodec, UnescapesItemsBeforeDecodingThem) {
  EXPECT_EQ(decoded(oid::array(oid::bytea), R"({"\\x00ff"})"), R"(["AP8="])");
  EXPECT_EQ(decoded(oid::array(oid::text), R"({"{a}","}"})"), R"(["{a}","}"])");
}

TEST(ArrayCodec, SplitsBoxesAtSemicolons) {
  EXPECT_EQ(decoded(oid::array(oid::box), "{(3,4),(1,2);(1,1),(0,0)}"),
            '[' + decoded(oid::box, "(3,4),(1,2)") + ',' + decoded(oid::box, "(1,1),(0,0)") + ']');
}

TEST(ArrayCodec, KeepsSeveralDimensionsAsText) {
  EXPECT_EQ(decoded(oid::array(oid::int4), "{{1,2},{3,4}}"), R"("{{1,2},{3,4}}")");
  EXPECT_EQ(decoded(oid::array(oid::numeric), "[0:1][2:2]={{1},{2}}"), R"("[0:1][2:2]={{1},{2}}")");
  EXPECT_EQ(decoded(oid::array(oid::int_list), R"({"{{1}}"})"), R"("{\"{{1}}\"}")");
}

TEST(ArrayCodec, MakesStringsOfUnmappedItems) {
  EXPECT_EQ(decoded(oid::array(oid::composite), R"x({"(1,a)",NULL})x"), R"x(["(1,a)",null])x");
}

TEST(ArrayCodec, IsInvalidIfMalformedOrIfAnItemIs) {
  for (const char* text :
       {"", "{", "{a", "{a,}", "{,}", "{a}b", R"({"a})", R"({"a\)", R"({"a"b})", "[1:2]", "[1:1]{a}"})
    EXPECT_EQ(decoded(oid::array(oid::text), text), "invalid") << text;
  EXPECT_EQ(decoded(oid::array(oid::interval), R"({"178000000 years"})"), "invalid");
}

TEST(ArrayCodec, IsNotForVectorsThatOnlyTheCatalogCallsArrays) {
  const TypeCatalog catalog{
      .types = {{oid::int2vector, {.form = TypeDefinition::Form::array, .inner = oid::int2}}}};
  EXPECT_EQ(decoded(oid::int2vector, "1 2", -1, catalog), R"("1 2")");
}

TEST(DomainCodec, NestsWithArraysEitherWay) {
  EXPECT_EQ(decoded(oid::int_list, "{1,2}"), "[1,2]");
  EXPECT_EQ(decoded(oid::array(oid::int_list), R"({"{1,2}",NULL,"{}"})"), "[[1,2],null,[]]");
  EXPECT_EQ(ColumnCodec(sample_catalog(), oid::array(oid::sale_price), -1).type().element->scale, 3);
}

TEST(DomainCodec, FallsBackToTextInACatalogThatLoops) {
  const TypeCatalog catalog{
      .types = {{oid::price, {.form = TypeDefinition::Form::domain, .inner = oid::price}}}};
  EXPECT_EQ(decoded(oid::price, "1", -1, catalog), R"("1")");
}

TEST(GeometryCodec, GivesCirclesAndLinesTheirOwnFields) {
  EXPECT_EQ(decoded(oid::circle, "<(1.5,-2),3>"),
            R"({"center":)" + decoded(oid::point, "(1.5,-2)") + R"(,"radius":3.0})");
  EXPECT_EQ(decoded(oid::line, "{1,-1,1e+20}"), R"({"a":1.0,"b":-1.0,"c":1.0E20})");
  EXPECT_THAT(decoded(oid::point, "(NaN,-Infinity)"), testing::StartsWith(R"({"x":"NaN","y":"-Infinity",)"));
}

TEST(GeometryCodec, MakesLineStringsOfSegmentsAndPaths) {
  const std::string wkb = "AQIAAAACAAAAAAAAAAAA8D8AAAAAAAAAQAAAAAAAAAhAAAAAAAAAEEA=";
  EXPECT_EQ(decoded(oid::lseg, "[(1,2),(3,4)]"), geometry_json(wkb, R"({"type":"lseg"})"));
  EXPECT_EQ(decoded(oid::path, "[(1,2),(3,4)]"), geometry_json(wkb, R"({"type":"path","closed":"false"})"));
  EXPECT_EQ(decoded(oid::path, "((1,2),(3,4))"), geometry_json(wkb, R"({"type":"path","closed":"true"})"));
}

TEST(GeometryCodec, MakesClosedRingsOfBoxesAndPolygons) {
  const std::string wkb =
      "AQMAAAABAAAABQAAAAAAAAAAAAhAAAAAAAAAEEAAAAAAAAAIQAAAAAAAAABAAAAA"
      "AAAA8D8AAAAAAAAAQAAAAAAAAPA/AAAAAAAAEEAAAAAAAAAIQAAAAAAAABBA";
  EXPECT_EQ(decoded(oid::box, "(3,4),(1,2)"), geometry_json(wkb, R"({"type":"box"})"));
  for (const char* text : {"((3,4),(3,2),(1,2),(1,4))", "((3,4),(3,2),(1,2),(1,4),(3,4))"})
    EXPECT_EQ(decoded(oid::polygon, text), geometry_json(wkb, R"({"type":"polygon"})"));
}

TEST(GeometryCodec, RefusesTheWrongCountOfNumbers) {
  for (const Oid type : {oid::point, oid::circle, oid::line, oid::box, oid::lseg, oid::path, oid::polygon})
    for (const char* text : {"", "(1)", "(1,2,3,4,5)", "(1,x)", "(,)"})
      EXPECT_EQ(decoded(type, text), "invalid") << type << text;
}

}  // namespace
}  // namespace tailrace::postgres::codec_test
