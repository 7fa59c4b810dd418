#include "support.h"

namespace tailrace::importing {
namespace {

std::vector<std::string> selected(const std::string& lines, std::vector<std::string> names) {
  const TableSettings tables = mapped(lines).tables;
  std::erase_if(names, [&](const std::string& name) {
    return (!tables.include.empty() && !any_matches(tables.include, name)) ||
           any_matches(tables.exclude, name);
  });
  return names;
}

TEST(Lists, MatchWholeNamesInAnyCase) {
  EXPECT_THAT(selected(postgres + R"(table.include.list=public.Orders, s\.t\d{1\,2},(?<n>x)\.\u00e9)",
                       {"public.orders", "public.orders2", "s.t12", "s.t123", "x.é"}),
              ElementsAre("public.orders", "s.t12", "x.é"));
  EXPECT_THAT(
      selected(postgres + "schema.include.list=^a$|b\ntable.exclude.list=a.x", {"a.t", "a.x", "B.t", "ab.t"}),
      ElementsAre("a.t", "B.t"));
  EXPECT_THAT(selected(mysql + "database.exclude.list=tmp.*", {"tmp1.t", "shop.tmp"}),
              ElementsAre("shop.tmp"));
}

TEST(Lists, OfSchemasAndOfTablesMustBothMatch) {
  EXPECT_THAT(selected(mysql + "database.include.list=sh.*\ntable.include.list=shop.a,crm.a",
                       {"shop.a", "crm.a", "shop.b"}),
              ElementsAre("shop.a"));
  EXPECT_THAT(
      selected(mysql + "database.include.list=shop,Shop-eu\ntable.include.list=.*\\.a",
               {"shop.a", "SHOP-eu.a", "shop.b", "sho.a", "shop2.a", "shop-.a", "shop-eu2.a", "crm.a"}),
      ElementsAre("shop.a", "SHOP-eu.a"));
  EXPECT_THAT(problems_of(mysql + "database.include.list=sh.*\ntable.include.list=.*a"),
              HasSubstr("both have wildcards"));
}

TEST(Lists, ThatRe2WouldRefuseOrMisreadSelectNothing) {
  const std::string list = postgres + "table.include.list=";
  for (const std::string regex : {"(?!a).*", "(?<!a)b", R"((a)\1)", "a*+", "[a-z&&[^b]]", "[[:alpha:]]",
                                  R"(\v)", "(?iU)a", "(", "\\"}) {
    const Outcome outcome = outcome_of(list + regex);
    EXPECT_THAT(outcome.problems, ElementsAre(HasSubstr("table.include.list has the expression"))) << regex;
    EXPECT_TRUE(any_matches(outcome.settings.tables.exclude, "public.a"));
  }
}

TEST(Lists, ThatKeepThingsOutMatchEverythingIfTheyAreRefused) {
  const auto tables_of = [](const std::string& name) {
    return outcome_of(postgres + name + "=(?!a).*").settings.tables;
  };
  EXPECT_TRUE(any_matches(tables_of("table.exclude.list").exclude, "public.b"));
  EXPECT_TRUE(any_matches(tables_of("schema.exclude.list").exclude, "public.b"));
  EXPECT_TRUE(any_matches(tables_of("column.exclude.list").rules.at(0).exclude_columns, "public.b.c"));
  EXPECT_TRUE(any_matches(tables_of("column.include.list").rules.at(0).exclude_columns, "public.b.c"));
  EXPECT_EQ(tables_of("column.mask.with.3.chars").rules.at(0).masks.size(), 1);
}

TEST(Columns, AreMaskedInDebeziumsOrderOfPrecedence) {
  const Rule rule = mapped(postgres + R"(column.exclude.list=public.a.x
column.truncate.to.4.chars=public.a.b
column.mask.with.12.chars=public.a.c
column.mask.hash.SHA256.with.salt.one=public.a.d
column.mask.hash.v2.MD5.with.salt.t.wo=public.a.e)")
                        .tables.rules.at(0);
  EXPECT_TRUE(any_matches(rule.match, "any.table"));
  EXPECT_TRUE(Pattern(rule.exclude_columns.at(0)).matches_column("public.a", "X"));
  std::vector<std::tuple<Mask::Kind, int, std::string, std::string>> masks;
  masks.reserve(rule.masks.size());
  for (const Mask& mask : rule.masks) masks.emplace_back(mask.kind, mask.length, mask.algorithm, mask.salt);
  using testing::FieldsAre;
  EXPECT_THAT(masks, ElementsAre(FieldsAre(Mask::Kind::salted_hash, 0, "md5", "MASK_SALT_1"),
                                 FieldsAre(Mask::Kind::salted_java_hash, 0, "sha-256", "MASK_SALT_2"),
                                 FieldsAre(Mask::Kind::redact, 12, "", ""),
                                 FieldsAre(Mask::Kind::truncate, 4, "", "")));
}

TEST(Columns, OfAKeyMustBeSpeltOut) {
  const std::vector<Rule> rules =
      mapped(postgres + "message.key.columns=public.a:y, x;public.b:z;public.a:w").tables.rules;
  EXPECT_THAT(*rules.at(0).key, ElementsAre("y", "x", "w"));
  EXPECT_TRUE(any_matches(rules.at(1).match, "public.b"));
  EXPECT_THAT(problems_of(postgres + "message.key.columns=public.a:id.*"), HasSubstr("spelt out"));
}

}  // namespace
}  // namespace tailrace::importing
