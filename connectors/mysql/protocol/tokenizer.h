#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tailrace::mysql {

struct Token {
  enum class Kind : std::uint8_t { end, word, quoted_name, text, symbol };

  Kind kind = Kind::end;
  std::string_view raw;  // With its quotes.

  // Whether it is this keyword, in any case, or this symbol. `word` is in lower case.
  bool is(std::string_view word) const;
  bool is_name() const { return kind == Kind::word || kind == Kind::quoted_name; }
  // Without its quotes.
  std::string value() const;
};

// Cuts a statement into tokens, and accepts anything. Comments are dropped, but for those that the server
// executes. Double quotes are taken to hold a name.
class Tokenizer {
 public:
  Tokenizer(std::string_view text, bool backslash_escapes, bool mariadb)
      : rest_(text), backslash_escapes_(backslash_escapes), mariadb_(mariadb) {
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
  bool mariadb_;
  bool in_executed_comment_ = false;
  Token next_;
};

}  // namespace tailrace::mysql
