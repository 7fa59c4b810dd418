#include <fmt/core.h>
#include "base/text.h"
#include "fake_server.h"
#include "mysql/protocol/literals.h"

namespace tailrace::mysql {
namespace {

// As in "d.t>d.u a>b", with a + before a new table.
std::string describe_alteration(const Alteration& alteration) {
  std::string text = (alteration.created ? "+" : "") + alteration.table.dotted();
  if (alteration.new_name != alteration.table) text += '>' + alteration.new_name.dotted();
  for (const auto& [from, to] : alteration.renamed_columns) text += fmt::format(" {}>{}", from, to);
  return text;
}

std::string alterations_of(std::string_view sql, QueryEvent query = {}) {
  query.database = "d";
  query.text = sql;
  std::vector<std::string> texts;
  for (const Alteration& alteration : classify_statement(query).alterations)
    texts.push_back(describe_alteration(alteration));
  return join(texts, "; ");
}

TEST(Alterations, ATableIsNewUnlessItMayHaveBeenThere) {
  EXPECT_EQ(alterations_of("CREATE TABLE t (a int)"), "+d.t");
  EXPECT_EQ(alterations_of("create or replace table o.t like u"), "+o.t");
  EXPECT_EQ(alterations_of("CREATE TABLE t AS SELECT * FROM u"), "+d.t");
  EXPECT_EQ(alterations_of("CREATE TABLE IF NOT EXISTS t (a int)"), "d.t");
  EXPECT_EQ(alterations_of("CREATE TEMPORARY TABLE t (a int)"), "");
}

TEST(Alterations, TablesAreRenamedInTurn) {
  EXPECT_EQ(alterations_of("RENAME TABLE t TO x, o.u TO t,`x`TO o . u"), "d.t>d.x; o.u>d.t; d.x>o.u");
  EXPECT_EQ(alterations_of("RENAME TABLES IF EXISTS .t WAIT 1.5 TO o.to, u NOWAIT TO v"),
            "d.t>o.to; d.u>d.v");
  EXPECT_EQ(alterations_of("ALTER TABLE o.t RENAME x, RENAME AS u, CHANGE a b int"), "o.t>d.u a>b");
  EXPECT_EQ(alterations_of("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE o.u"), "d.t; o.u");
  EXPECT_EQ(alterations_of("ALTER TABLE t CONVERT PARTITION p TO TABLE u"), "d.t; d.u");
}

TEST(Alterations, EveryRenamedColumnIsFound) {
  EXPECT_EQ(alterations_of("ALTER TABLE t RENAME COLUMN a TO b, rename column b to a, Change C d int"),
            "d.t a>b b>a C>d");
  EXPECT_EQ(alterations_of("ALTER ONLINE TABLE IF EXISTS t NOWAIT CHANGE COLUMN IF EXISTS d.t.a t.b int, "
                           "RENAME COLUMN IF EXISTS `if` TO `to`"),
            "d.t a>b if>to");
  EXPECT_EQ(alterations_of("ALTER TABLE t /*!50100 CHANGE*/ a/* x */`b``c` int -- CHANGE y z\n"),
            "d.t a>b`c");
  EXPECT_EQ(alterations_of("ALTER TABLE t ADD v double DEFAULT 1., CHANGE a b int"), "d.t a>b");
  EXPECT_EQ(alterations_of(R"(ALTER TABLE "t" CHANGE "a\" "b" int)", {.ansi_quotes = true}), R"(d.t a\>b)");
  EXPECT_EQ(
      alterations_of("ALTER TABLE [t] CHANGE [a b] [c]]] int", {.mssql_mode = true, .from_mariadb = true}),
      "d.t a b>c]");
}

TEST(Alterations, WhatOnlyLooksLikeARenameIsNone) {
  EXPECT_EQ(alterations_of(
                R"(ALTER TABLE t ADD `change` int COMMENT 'it\'s CHANGE a b' DEFAULT "\" rename x", )"
                "RENAME INDEX i TO j, ADD CHECK (t.change > 0), ADD FOREIGN KEY (a) REFERENCES o.rename (a)"),
            "d.t");
}

TEST(Alterations, AStatementAlsoNamesItsModelsAndParents) {
  const auto mentioned = [](std::string_view sql) {
    return classify_statement({.database = "d", .text = sql}).mentioned;
  };
  EXPECT_THAT(mentioned("CREATE TABLE o.t (LIKE u)"), ElementsAre(TableName{"d", "u"}));
  EXPECT_THAT(mentioned("CREATE TABLE o.t (a int REFERENCES u (a))"), ElementsAre(TableName{"o", "u"}));
}

TEST(Alterations, ComeInTheLogsOrderForAnyTableAndBeforeTheStatementItself) {
  FakeServer server;
  server.begin("CREATE TABLE u (a int)");
  server.begin("ALTER TABLE mysql.user ADD a int");
  server.begin("RENAME TABLE u TO v, t TO u");
  server.begin("ALTER TABLE t CHANGE a b char(9) DEFAULT 'secret'");
  LoggedTables tables(server, TableSelection({.include = {"d.t"}}), {});
  tables.report_statements();
  BinlogReader reader(server, std::move(tables), {.server = "here", .place = server.log.front().place}, {});
  std::vector<std::string> seen;
  for (LogEvent event; (event = reader.next(std::chrono::seconds(30))).kind != LogEvent::Kind::quiet;) {
    if (event.alteration) seen.push_back(describe_alteration(*event.alteration));
    if (event.change)
      seen.push_back(fmt::format("{} {}", event.change->table->named.size(), event.change->after[2].text()));
  }
  EXPECT_THAT(seen, ElementsAre("+d.u", "d.u>d.v", "d.t>d.u", "4 RENAME TABLE u TO v, t TO u", "d.t a>b",
                                "1 ALTER TABLE t CHANGE a b char(9) DEFAULT ?"));
}

TEST(Alterations, OfTheTwoPhasesOfAnAlterOnlyTheCommitCounts) {
  const auto alters_nothing = [](char flags, const std::string& rest) {
    const std::string body = little_endian(1, 8) + little_endian(0, 4) + flags + rest;
    return parse_group_start(parse_event(bare_event(EventType::domain_gtid, body))).alters_nothing;
  };
  EXPECT_FALSE(alters_nothing(1, little_endian(0, 6)));
  EXPECT_TRUE(alters_nothing(1, little_endian(2, 6)));
  EXPECT_FALSE(alters_nothing(1, '\4' + little_endian(2, 8)));
  EXPECT_TRUE(alters_nothing(3, little_endian(0, 8) + '\x08' + little_endian(2, 8)));
  EXPECT_FALSE(alters_nothing(3, little_endian(2, 8)));
}

void expect_bare(const std::string& clauses, const std::string& bare, bool ansi_quotes = false) {
  const std::string sql = "ALTER TABLE t " + clauses;
  EXPECT_EQ(without_literals({.text = sql, .ansi_quotes = ansi_quotes}), "ALTER TABLE t " + bare);
}

TEST(Literals, EveryKindIsTakenOut) {
  expect_bare(
      R"(ADD CHECK (a IN ('s''\'s', "s\"s", _utf8mb4's', N's', x'1f', B'01', 0x1F, 0b01, TRUE, NULL)))",
      "ADD CHECK (a IN (?, ?, _utf8mb4?, ?, ?, ?, ?, ?, ?, NULL))");
  expect_bare("ADD CHECK (2fa IN (12, -1.5, .5, 1., 1e5, 1.5E-3, 1e+3, 7+8))",
              "ADD CHECK (2fa IN (?, -?, .?, ?, ?, ?, ?, ?+?))");
  expect_bare("COMMENT 'never closed", "COMMENT ?");
  expect_bare(R"(ADD "a\" int DEFAULT 's')", R"(ADD "a\" int DEFAULT ?)", true);
  EXPECT_EQ(without_literals(
                {.text = R"(SET STATEMENT sql_mode=4 FOR ALTER TABLE t COMMENT "s")", .ansi_quotes = true}),
            "SET STATEMENT sql_mode=? FOR ALTER TABLE t COMMENT ?");
}

TEST(Literals, CommentsGoButNotWhatTheServerExecutes) {
  expect_bare("/* s */ADD a int -- s\n /*!80023 DEFAULT 's'*/ # s", "ADD a int DEFAULT ?");
}

TEST(Literals, TypesKeepTheirLengthsAndFunctionsOfTheSameNamesDoNot) {
  expect_bare("ADD a decimal(10, 2) DEFAULT 7, ADD (b varchar(20), c datetime(6) DEFAULT now(6))",
              "ADD a decimal(10, 2) DEFAULT ?, ADD (b varchar(20), c datetime(6) DEFAULT now(6))");
  expect_bare("ADD a char(2) DEFAULT char(65, 66), ADD b bit(3) AS (a = binary(12) OR year(20200101))",
              "ADD a char(2) DEFAULT char(?, ?), ADD b bit(3) AS (a = binary(?) OR year(?))");
  expect_bare("ADD KEY ((a LIKE char(65))), ADD CHECK (CAST(1 AS char(4)) IN (a, binary char(65)))",
              "ADD KEY ((a LIKE char(?))), ADD CHECK (CAST(? AS char(4)) IN (a, binary char(?)))");
  expect_bare("ADD a enum('s', 1)", "ADD a enum(?, ?)");
}

TEST(BinlogReader, AnXaTransactionKeepsItsNamesAfterItsCommit) {
  FakeServer server;
  server.prepare({1});
  server.begin("XA COMMIT X'61',X'',1");
  BinlogReader reader(server, LoggedTables(server, TableSelection({}), {}),
                      {.server = "here", .place = server.log.front().place}, {});
  while (reader.next(std::chrono::seconds(30)).kind != LogEvent::Kind::change) continue;
  const std::string id = reader.transaction_id();
  ASSERT_EQ(reader.next(std::chrono::seconds(30)).kind, LogEvent::Kind::commit);
  // Whatever the commit has freed is taken again, and zeroed.
  std::vector<std::string> zeros;
  zeros.reserve(1024);
  for (std::size_t size = 0; size < 1024; ++size) zeros.emplace_back(size, '\0');
  EXPECT_EQ(reader.transaction_label(), first_uuid + ":2");
  EXPECT_EQ(reader.transaction_id(), id);
}

}  // namespace
}  // namespace tailrace::mysql
