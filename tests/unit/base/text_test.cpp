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

TEST(Text, FindsABadByteAfterAnyRunOfAscii) {
  for (std::size_t run = 0; run < 20; ++run) {
    EXPECT_FALSE(is_utf8(std::string(run, 'a') + "\xe9" + std::string(20, 'a'))) << run;
    EXPECT_TRUE(is_utf8(std::string(run, 'a') + "🌊" + std::string(20, 'a'))) << run;
  }
}

TEST(Text, CutsUtf8BetweenCharacters) {
  EXPECT_EQ(utf8_prefix("aé🌊", 6), "aé");
  EXPECT_EQ(utf8_prefix("aé🌊", 7), "aé🌊");
  EXPECT_EQ(utf8_prefix("caf\xe9 noir"), "caf");
}

TEST(Text, TakesAndPutsOneCodePoint) {
  std::string_view text = "🌊\xe4z";
  EXPECT_EQ(take_code_point(text), U'🌊');
  EXPECT_EQ(take_code_point(text), std::nullopt);
  EXPECT_EQ(text, "z");
  std::string out(4, '\0');
  EXPECT_EQ(put_code_point(out.data(), 0xD800), out.data());
  EXPECT_EQ(put_code_point(out.data(), U'🌊'), out.data() + 4);
  EXPECT_EQ(out, "🌊");
}

TEST(Text, ConvertsToAndFromUtf16) {
  EXPECT_EQ(to_utf16("aé世🌊\xff"), u"aé世🌊\uFFFD");
  EXPECT_EQ(from_utf16(u"aé世🌊"), "aé世🌊");
  EXPECT_EQ(from_utf16(u"世界"), "世界");
  EXPECT_EQ(from_utf16(u""), "");
  EXPECT_EQ(from_utf16(std::u16string{0xD83C}), std::nullopt);
  EXPECT_EQ(from_utf16(std::u16string{0xDF0A, u'a'}), std::nullopt);
}

TEST(Text, ReadsBackBase64OfEachLength) {
  EXPECT_EQ(to_base64("\xFB\xFF\xFE\xFF"), "+//+/w==");
  for (const std::size_t size : {0, 1, 2, 3, 4, (3 << 20) + 1}) {
    const std::string bytes(size, '\xFB');
    EXPECT_TRUE(from_base64(to_base64(bytes)) == bytes) << size;
  }
}

TEST(Text, ReadsBase64ForUrlsAndRefusesOtherText) {
  EXPECT_EQ(from_base64("-__-_w"), "\xFB\xFF\xFE\xFF");
  for (const char* bad : {"Z", "Zm9*", "Zg==Zg==", "Zm9v    "})
    EXPECT_EQ(from_base64(bad), std::nullopt) << bad;
}

TEST(Text, SplitsIntoTrimmedPieces) {
  EXPECT_EQ(split_trimmed(" a ,,\nb c,", ','), (std::vector<std::string_view>{"a", "b c"}));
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
