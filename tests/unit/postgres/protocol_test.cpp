#include <gmock/gmock.h>

#include "base/byte_reader.h"
#include "postgres/protocol/copy_text.h"
#include "postgres/protocol/pgoutput.h"

namespace tailrace::postgres {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::vector<std::string> shown(const Cells& cells) {
  std::vector<std::string> texts;
  for (const Value& cell : cells) {
    const char* mark = cell.is_null() ? "<null>" : "<unchanged>";
    texts.emplace_back(cell.kind() == Value::Kind::text ? cell.text() : mark);
  }
  return texts;
}

std::vector<std::string> split_line(std::string line, std::size_t columns) {
  Cells cells;
  split_copy_line(line, columns, cells);
  return shown(cells);
}

const std::string key_update = "U\0\0\0\x09K\0\2t\0\0\0\0011nN\0\2t\0\0\0\00217u"s;
const std::string relation_message =
    "R\0\0\0\x09s\0t\0d\0\2\1id\0\0\0\0\x17\xff\xff\xff\xff\0v\0\0\0\4\x13\0\0\0\x0c"s;

TEST(Pgoutput, ReadsBothRowsOfAnUpdate) {
  pgoutput::Parser parser;
  const auto change = std::get<pgoutput::RowChange>(parser.parse(key_update));
  EXPECT_EQ(change.relation, 9);
  EXPECT_EQ(change.old, pgoutput::RowChange::Old::key);
  EXPECT_THAT(shown(parser.old_cells()), ElementsAre("1", "<null>"));
  EXPECT_THAT(shown(parser.new_cells()), ElementsAre("17", "<unchanged>"));
}

TEST(Pgoutput, ReadsARelation) {
  const auto relation = std::get<pgoutput::Relation>(pgoutput::Parser().parse(relation_message));
  EXPECT_EQ(relation.name.dotted(), "s.t");
  ASSERT_EQ(relation.columns.size(), 2);
  EXPECT_TRUE(relation.columns[0].in_identity);
  EXPECT_EQ(relation.columns[0].modifier, -1);
  EXPECT_EQ(relation.columns[1].type, 1043);
  EXPECT_EQ(relation.columns[1].modifier, 12);
}

TEST(Pgoutput, RefusesAMessageThatIsCutShortOrRunsOn) {
  for (const std::string& whole : {key_update, relation_message}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THROW(pgoutput::Parser().parse(whole.substr(0, size)), Malformed) << size;
    }
    EXPECT_THROW(pgoutput::Parser().parse(whole + 'x'), Malformed);
  }
}

TEST(Pgoutput, RefusesWhatItDidNotAskFor) {
  EXPECT_THROW(pgoutput::Parser().parse("S\0\0\0\1\1"s), Malformed);                // A streamed transaction.
  EXPECT_THROW(pgoutput::Parser().parse("I\0\0\0\x09N\0\1b\0\0\0\0"s), Malformed);  // A binary value.
  EXPECT_THROW(pgoutput::Parser().parse("D\0\0\0\x09N\0\0"s), Malformed);  // A delete with no old row.
}

TEST(Pgoutput, ReadsAKeepalive) {
  const auto frame = pgoutput::parse_frame("k\0\0\0\x16\xb3\x74\xd8\x48\0\0\0\0\0\0\0\0\1"s);
  EXPECT_TRUE(frame.is_keepalive && frame.reply_requested);
  EXPECT_EQ(frame.lsn.text(), "16/B374D848");
  EXPECT_EQ(frame.sent_at_us, 946'684'800'000'000);
}

TEST(Lsn, ParsesOnlyTheServersForm) {
  EXPECT_EQ(Lsn::parse("1/a")->value, 0x10000000A);
  for (const char* bad : {"", "10", "/1", "1/", "1/2/3", "-1/0", "1/100000000"})
    EXPECT_FALSE(Lsn::parse(bad)) << bad;
}

TEST(CopyText, TellsNullFromItsLookAlikes) {
  EXPECT_THAT(split_line("\\N\t\\\\N\t\tN\n", 4), ElementsAre("<null>", "\\N", "", "N"));
}

TEST(CopyText, UndoesEscapesInEveryColumn) {
  EXPECT_THAT(split_line("a\\tb\tplain\t\\n\\r\\b\\f\\v\\\\\n", 3),
              ElementsAre("a\tb", "plain", "\n\r\b\f\v\\"));
}

TEST(CopyText, TellsNoColumnsFromOneEmptyOne) {
  EXPECT_THAT(split_line("\n", 0), ElementsAre());
  EXPECT_THAT(split_line("\n", 1), ElementsAre(""));
}

TEST(CopyText, RefusesMalformedLines) {
  for (const char* bad : {"", "a\tb", "a\n", "a\tb\tc\n", "a\\\tb\n", "\\q\tb\n"})
    EXPECT_THROW(split_line(bad, 2), Malformed) << bad;
}

}  // namespace
}  // namespace tailrace::postgres
