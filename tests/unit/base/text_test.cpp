#include "base/text.h"

#include <gtest/gtest.h>

namespace tailrace {
namespace {

TEST(Text, AcceptsOnlyWellFormedUtf8) {
  for (const char* good : {"", "plain", "é", "世界", "🌊", "\xf4\x8f\xbf\xbf"})
    EXPECT_TRUE(is_utf8(good)) << good;
  for (const char* bad :
       {"\x80", "\xc3", "\xc3x", "\xc0\xaf", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"}) {
    EXPECT_FALSE(is_utf8(bad)) << printable(bad);
  }
}

TEST(Text, KeepsANameFromForgingALine) {
  EXPECT_EQ(printable("a\nerror \x1b[0m é"), "a\\x0aerror \\x1b[0m é");
}

TEST(Text, DescribesAmounts) {
  EXPECT_EQ(describe_bytes(1023), "1023 B");
  EXPECT_EQ(describe_bytes(3 << 19), "1.5 MiB");
  EXPECT_EQ(describe_seconds(125), "2 min 5 s");
  EXPECT_EQ(describe_seconds(15000), "4 h 10 min");
}

}  // namespace
}  // namespace tailrace
