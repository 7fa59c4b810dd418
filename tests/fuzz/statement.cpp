// Options: backslash escapes, MariaDB, ANSI_QUOTES and MSSQL. One piece: a statement, which also serves as a
// table's name.
#include "mysql/protocol/statement.h"

#include "mysql/protocol/literals.h"
#include "mysql/protocol/tokenizer.h"
#include "targets.h"

namespace tailrace::fuzz {
namespace {

void check_tokens(const mysql::QueryEvent& query) {
  const char* next = query.text.data();
  for (mysql::Tokenizer tokens(query); !tokens.at_end();) {
    const mysql::Token token = tokens.take();
    require(!token.raw.empty() && token.raw.data() >= next, "tokens follow one another");
    require(token.value().size() <= token.raw.size(), "a token only loses its quotes");
    next = token.raw.data() + token.raw.size();
  }
}

mysql::Statement classified(mysql::QueryEvent query, const std::string& text) {
  query.text = text;
  return mysql::classify_statement(query);
}

}  // namespace

void fuzz_statement(Input& input) {
  const mysql::QueryEvent query{.database = "d",
                                .text = input.piece(),
                                .backslash_escapes = (input.options() & 1U) != 0,
                                .ansi_quotes = (input.options() & 4U) != 0,
                                .mssql_mode = (input.options() & 8U) != 0,
                                .from_mariadb = (input.options() & 2U) != 0};
  check_tokens(query);

  const std::string bare = mysql::without_literals(query);
  mysql::QueryEvent stripped = query;
  stripped.text = bare;
  for (mysql::Tokenizer tokens(stripped); !tokens.at_end();)
    require(tokens.take().kind != mysql::Token::Kind::text,
            "no string is left in a statement without literals");

  const mysql::Statement plain = mysql::classify_statement(query);
  const mysql::Statement commented = classified(query, "/* DROP TABLE a */ -- '\n" + std::string(query.text));
  require(plain.kind == commented.kind && plain.name == commented.name && plain.tables == commented.tables,
          "comments before a statement change nothing");

  std::string name;
  for (const char c : query.text) name.append(c == '`' ? 2 : 1, c);
  const mysql::Statement truncation = classified(query, "TRUNCATE `" + name + '`');
  require(truncation.kind == mysql::Statement::Kind::truncate &&
              truncation.tables == std::vector<TableName>{{"d", std::string(query.text)}},
          "a quoted name stays a name");
}

}  // namespace tailrace::fuzz
