#include <gtest/gtest.h>

#include "codec_fixture.h"

namespace tailrace::postgres::codec_test {
namespace {

std::string default_of(Oid type, std::string_view expression, int modifier = -1) {
  const ColumnCodec codec(sample_catalog(), type, modifier);
  return shown(codec.type(), codec.default_value(expression).value());
}

TEST(ColumnDefault, IsItsLiteral) {
  EXPECT_EQ(default_of(oid::int4, "3"), "3");
  EXPECT_EQ(default_of(oid::int4, "'-3'::integer"), "-3");
  EXPECT_EQ(default_of(oid::boolean, "true"), "true");
  EXPECT_EQ(default_of(oid::float8, "'10000000000'::numeric"), "1.0E10");
  EXPECT_EQ(default_of(oid::text, "'it''s f(x)'::text"), R"x("it's f(x)")x");
  EXPECT_EQ(default_of(oid::text, "''::text"), R"("")");
  EXPECT_EQ(default_of(oid::text, "''''::text"), R"("'")");
  EXPECT_EQ(default_of(oid::bit, R"('101'::"bit")", 3), R"("BQ==")");
  EXPECT_EQ(default_of(oid::mood, "'so so'::mood"), R"("so so")");
  EXPECT_EQ(default_of(oid::interval, "'1 day'::interval"), "86400000000");
  EXPECT_EQ(default_of(oid::timestamp, "'1970-01-02'::date", 0), "86400000");
  EXPECT_EQ(default_of(oid::timestamptz, "'2020-01-01 08:00:00+00'::timestamp with time zone", 3),
            R"("2020-01-01T08:00:00.000Z")");
}

TEST(ColumnDefault, TakesItsColumnsScale) {
  EXPECT_EQ(default_of(oid::numeric, "1.5", numeric_modifier(6, 2)), R"("1.50")");
  EXPECT_EQ(default_of(oid::numeric, "0", numeric_modifier(6, 2)), R"("0.00")");
  EXPECT_EQ(default_of(oid::numeric, "2.00", numeric_modifier(6, 0)), R"("2")");
  EXPECT_EQ(default_of(oid::numeric, "1.555", numeric_modifier(6, 2)), "null");
}

TEST(ColumnDefault, IsThePlaceholderOfItsTypeWhenComputed) {
  EXPECT_EQ(default_of(oid::int4, "nextval('d_a_seq'::regclass)"), "0");
  EXPECT_EQ(default_of(oid::boolean, "app.flag()"), "false");
  EXPECT_EQ(default_of(oid::numeric, "random()", numeric_modifier(6, 0)), R"("0")");
  EXPECT_EQ(default_of(oid::varchar, "md5('a'::text)"), R"("")");
  EXPECT_EQ(default_of(oid::jsonb, "jsonb_build_array()"), R"("{}")");
  EXPECT_EQ(default_of(oid::uuid, "gen_random_uuid()"), R"("00000000-0000-0000-0000-000000000000")");
  EXPECT_EQ(default_of(oid::date, "CURRENT_DATE"), "0");
  EXPECT_EQ(default_of(oid::time, "LOCALTIME(0)"), "0");
  EXPECT_EQ(default_of(oid::timestamp, "(now() AT TIME ZONE 'utc'::text)"), "0");
  EXPECT_EQ(default_of(oid::timestamptz, "CURRENT_TIMESTAMP"), R"("1970-01-01T00:00:00.000000Z")");
}

TEST(ColumnDefault, IsNoneIfNullOrUnreadable) {
  EXPECT_EQ(default_of(oid::varchar, "NULL::character varying"), "null");
  EXPECT_EQ(default_of(oid::text, ""), "null");
  EXPECT_EQ(default_of(oid::text, "'open"), "null");
  EXPECT_EQ(default_of(oid::int4, "(1 + 2)"), "null");
  EXPECT_EQ(default_of(oid::int2, "70000"), "null");
  EXPECT_EQ(default_of(oid::mood, "pick('sad'::mood)"), "null");
}

TEST(ColumnDefault, IsNoneForTypesWhoseDefaultsDebeziumIgnores) {
  EXPECT_EQ(default_of(oid::bytea, R"('\x00'::bytea)"), "null");
  EXPECT_EQ(default_of(oid::timetz, "CURRENT_TIME"), "null");
  EXPECT_EQ(default_of(oid::sale_price, "1"), "null");
  EXPECT_EQ(default_of(oid::array(oid::int4), "'{}'::integer[]"), "null");
}

}  // namespace
}  // namespace tailrace::postgres::codec_test
