#include <fmt/core.h>

#include <random>

#include "base/text.h"
#include "support.h"

namespace tailrace {
namespace {

std::string with_line_ends(const std::string& text, const std::string& line_end) {
  std::string result;
  for (const char c : text) result += c == '\n' ? line_end : std::string(1, c);
  return result;
}

// With a byte order mark and CRLF, as Windows saves it.
std::string in_utf16(const std::string& text, bool little_endian = true) {
  std::string bytes;
  for (const char16_t unit : to_utf16("\uFEFF" + with_line_ends(text, "\r\n"))) {
    bytes += static_cast<char>(little_endian ? unit : unit >> 8U);
    bytes += static_cast<char>(little_endian ? unit >> 8U : unit);
  }
  return bytes;
}

TEST(Document, ReadsTheSameInEveryEncodingAndLineEnding) {
  const std::string clean = with_source("password: é😀čЖ");
  for (const std::string& bytes :
       {in_utf16(clean), in_utf16(clean, false), "\xef\xbb\xbf" + clean, with_line_ends(clean, "\r\n"),
        with_line_ends(clean, "\r"), "# caf\xe9\n---\n" + clean + "...\n---\n"}) {
    EXPECT_EQ(load_settings(ScratchFile(bytes).path()).source.password.reveal({}), "é😀čЖ");
  }
  EXPECT_THAT(refusal(with_line_ends(with_source("prot: 1"), "\r\n")), StartsWith("t.yaml:8:"));
}

TEST(Document, RefusesTextThatWouldBeMisread) {
  EXPECT_THAT(refusal(with_source("password: caf\xe9")), StartsWith("t.yaml:8: a value is not UTF-8"));
  EXPECT_THAT(refusal(with_source("password: “abc”")), HasSubstr("typographic quote"));
  EXPECT_THAT(refusal(with_source("password: !abc")), HasSubstr("YAML tag"));
  EXPECT_THAT(refusal(with_source("password: #abc")), HasSubstr("has no value"));
  EXPECT_THAT(refusal(with_source("password: a\x04z")), HasSubstr("control character"));
  EXPECT_THAT(refusal(with_source("password: \"abc\n  port: 1")),
              AllOf(StartsWith("t.yaml:8:"), HasSubstr("never closed")));
  EXPECT_THAT(refusal(","), HasSubstr("not valid YAML"));
}

TEST(Document, RefusesUtf16ThatWouldBeMisread) {
  for (const bool little_endian : {true, false}) {
    const auto refused = [&](const std::string& text) { return refusal(in_utf16(text, little_endian)); };
    EXPECT_THAT(refused(with_source("password: \"abc\n  port: 1")),
                StartsWith("t.yaml:8: a quote on this line or a later one is never closed"));
    EXPECT_THAT(refused(minimal_yaml + "tables:\n  exclude:\n    -\u00a0public.secrets\n"),
                StartsWith("t.yaml:10: the line has a no-break space"));
  }
}

TEST(Document, NamesWhiteSpaceThatOnlyLooksRight) {
  EXPECT_THAT(refusal(with_source("port:\u00a01")), StartsWith("t.yaml:8: the line has a no-break space"));
  EXPECT_THAT(refusal(minimal_yaml + "\u00a0 port: 1"),
              StartsWith("t.yaml:8: the line has a no-break space"));
  EXPECT_THAT(refusal(minimal_yaml + "format:\n\tschemas: true"),
              StartsWith("t.yaml:9: the line is indented with a tab"));
  EXPECT_EQ(parsed(with_source("password: a\u00a0z")).source.password.reveal({}), "a\u00a0z");
}

TEST(Document, KeepsTheLineBreaksOfABlockAtTheEnd) {
  EXPECT_THAT(
      parsed(with_sink("brokers: a\n  properties:\n    ssl.ca.pem: |\n      x\n      y")).sink.properties,
      ElementsAre(Pair("ssl.ca.pem", "x\ny\n")));
}

TEST(Document, RefusesARepeatedKey) {
  EXPECT_THAT(refusal(with_source("user: other")),
              StartsWith(R"(t.yaml:8: "user" is already set on line 6)"));
}

TEST(Document, RefusesASecondDocument) {
  EXPECT_THAT(refusal(minimal_yaml + "---\n" + minimal_yaml), StartsWith("t.yaml:8: a second YAML document"));
}

TEST(Document, MergesWithOwnKeysAndEarlierMappingsFirst) {
  const SinkSettings sink = parsed(with_sink(R"(brokers: a
  topic_config: &shared {a: 1, b: 1, c: &one 1}
  partitions: *one
  properties: {<<: [{b: 2}, *shared], a: 3})"))
                                .sink;
  EXPECT_EQ(sink.partitions, 1);
  EXPECT_THAT(sink.properties, ElementsAre(Pair("a", "3"), Pair("b", "2"), Pair("c", "1")));
  EXPECT_THAT(refusal(with_source("<<: text")), HasSubstr("merges only mappings"));
  EXPECT_THAT(refusal(with_sink("brokers: a\n  properties: {<<: {acks: 0}}")), HasSubstr("cannot be set"));
}

TEST(Document, BoundsNestingAndAliases) {
  EXPECT_THAT(refusal("a: " + std::string(5000, '[') + std::string(5000, ']')),
              HasSubstr("more than 16 deep"));
  EXPECT_THAT(refusal("a: &a [*a]"), HasSubstr("inside its own anchor"));
  std::string doubling = "a0: &a0 x\n";
  for (int i = 1; i < 80; ++i) doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(refusal(doubling), HasSubstr("aliases expand the file beyond 4.0 MiB"));
}

TEST(Document, RefusesAFileThatIsMissingOrTooLarge) {
  const ScratchFile large(minimal_yaml + std::string(1024UL * 1024, '#'));
  EXPECT_THAT(message_of<UsageError>([&] { load_settings(large.path()); }), HasSubstr("more than 1.0 MiB"));
  EXPECT_THAT(message_of<UsageError>([&] { load_settings(large.path() + "x"); }), HasSubstr("No such file"));
  EXPECT_THAT(message_of<UsageError>([&] { load_settings(::testing::TempDir()); }), HasSubstr("directory"));
}

TEST(Document, NoRefusalRepeatsASecret) {
  set_variable("TAILRACE_TEST_SECRET", "QQQ");
  for (const std::string line :
       {R"(password: "a\QQQ")", "password: *QQQ", "password: &QQQ", "password: !QQQ", "password: [QQQ]",
        "password: {QQQ}", "password: a: QQQ", "password: a${QQQ}b", "password: ${QQQ", "password: ${QQQ!}",
        "password:QQQ", "port: 1\n    password:QQQ", "port: ${TAILRACE_TEST_SECRET}",
        "host: pg://a:QQQ@b/c"}) {
    EXPECT_THAT(refusal(with_source(line)), Not(HasSubstr("Q")));
  }
  for (const std::string properties : {"{sasl.password: a,QQQ}", "{sasl.password:QQQ}", "{a: b,QQQ,QQQ}",
                                       "sasl.password=QQQ", "{acks: QQQ}"}) {
    EXPECT_THAT(refusal(with_sink("brokers: a\n  properties: " + properties)), Not(HasSubstr("Q")));
  }
  EXPECT_THAT(refusal("name: a\nsink: {type: stdout}\nsource: {password: a,QQQ}"), Not(HasSubstr("Q")));
}

TEST(Document, AnyPasswordLoadsOrIsRefusedWithoutBeingShown) {
  const std::string alphabet = "QQQQ \t\n\"'\\{}[],:#&*!|>%@`$-?";
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string password;
    for (auto size = 1 + random() % 8; size > 0; --size) password += alphabet[random() % alphabet.size()];
    try {
      parsed(with_source("password: " + password));
    } catch (const UsageError& error) {
      ++refused;
      // These two are a key and a variable by any reading, and are named as such.
      if (password.find('\n') != std::string::npos || password.starts_with("${Q")) continue;
      EXPECT_THAT(error.what() + error.fix(), Not(HasSubstr("Q"))) << password;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace tailrace
