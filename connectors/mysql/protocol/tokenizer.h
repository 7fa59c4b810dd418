#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

struct Token {
  enum class Kind : std::uint8_t { end, word, quoted_name, text, symbol };

  Kind kind = Kind::end;
  std::string_view raw;  // This includes any quotes.

  // Whether it is this keyword, in any case, or this symbol. `word` is in lower case.
  bool is(std::string_view word) const;
  bool is_any(std::initializer_list<std::string_view> words) const;
  bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }
  // Returns the token without its quotes.
  std::string value() const;
};

// Cuts a statement into tokens, and accepts any text. Comments are dropped, except for those that the server
// executes. Double quotes are taken to hold a name.
class Tokenizer {
 public:
  Tokenizer(std::string_view text, bool backslash_escapes, bool mariadb)
      : Tokenizer(QueryEvent{.text = text, .backslash_escapes = backslash_escapes, .from_mariadb = mariadb}) {
  }
  explicit Tokenizer(const QueryEvent& query)
      : rest_(query.text),
        backslash_escapes_(query.backslash_escapes),
        ansi_quotes_(query.ansi_quotes),
        bracket_quotes_(query.from_mariadb && query.mssql_mode),
        mariadb_(query.from_mariadb) {
    take();
  }

  const Token& peek() const { return next_; }
  bool at_end() const { return next_.kind == Token::Kind::end; }
  Token take();
  // Takes the next token only if it is `word`.
  bool accept(std::string_view word);

 private:
  void skip_blanks();
  void skip_past(std::string_view end, std::size_t from);
  std::size_t quoted_size() const;

  std::string_view rest_;
  bool backslash_escapes_;
  bool ansi_quotes_;
  bool bracket_quotes_;
  bool mariadb_;
  bool in_executed_comment_ = false;
  Token next_;
};

// MariaDB allows a column's name to be qualified with its table and database.
std::string take_column_name(Tokenizer& tokens);

}  // namespace tailrace::mysql
