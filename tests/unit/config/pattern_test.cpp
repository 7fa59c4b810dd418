#include "config/pattern.h"

#include "support.h"

namespace tailrace {
namespace {

TEST(Pattern, ALiteralMatchesOnlyItself) {
  const Pattern pattern("public.a+b (c)$");
  EXPECT_TRUE(pattern.is_literal());
  EXPECT_TRUE(pattern.matches("public.a+b (c)$"));
  EXPECT_FALSE(pattern.matches("Public.a+b (c)$"));
  EXPECT_FALSE(pattern.matches("public.a+b (c)$2"));
}

TEST(Pattern, AStarMatchesAnyRun) {
  const Pattern pattern("café.a+*");
  EXPECT_FALSE(pattern.is_literal());
  for (const char* name : {"café.a+", "café.a+b.c", "café.a+\n", "café.a+\xff"}) {
    EXPECT_TRUE(pattern.matches(name)) << name;
  }
  for (const char* name : {"caféxa+", "café.aa", "xcafé.a+"}) EXPECT_FALSE(pattern.matches(name)) << name;
}

TEST(Pattern, AQuestionMarkMatchesOneCharacter) {
  const Pattern pattern("s.t?");
  EXPECT_TRUE(pattern.matches("s.t1"));
  EXPECT_TRUE(pattern.matches("s.t中"));
  EXPECT_FALSE(pattern.matches("s.t"));
  EXPECT_FALSE(pattern.matches("s.t12"));
}

TEST(Pattern, ARegexMustMatchTheWholeName) {
  const Pattern pattern(R"(/s\.a|s\.b\d+/)");
  EXPECT_FALSE(pattern.is_literal());
  EXPECT_TRUE(pattern.matches("s.a"));
  EXPECT_TRUE(pattern.matches("s.b12"));
  for (const char* name : {"s.ab", "xs.b1", "s.A"}) EXPECT_FALSE(pattern.matches(name)) << name;
}

TEST(Pattern, RefusesWhatWouldSilentlyMatchNothing) {
  for (const char* text :
       {"", "orders", "public.", ".*", "public.a*,public.b", R"(public."A")", R"(public\..*)", "public.(a|b)",
        "public.t[0-9]", "/", "//", "/a", "/a/i", "/(/", "/(?!a).*/"}) {
    EXPECT_THROW(Pattern{text}, UsageError) << text;
  }
}

}  // namespace
}  // namespace tailrace
