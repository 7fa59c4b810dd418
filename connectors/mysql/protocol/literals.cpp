#include "mysql/protocol/literals.h"

#include <memory>
#include <utility>
#include "mysql/protocol/tokenizer.h"

namespace tailrace::mysql {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

// Tells a number from a name that begins with digits, such as 2fa. A number may run into the next word, as in
// 1e5AND.
bool is_number_word(std::string_view word, bool follows_point) {
  const std::size_t end = word.find_first_not_of(decimal_digits);
  if (end == 0) return false;
  if (end == std::string_view::npos || follows_point) return true;
  const Token letter{.raw = word.substr(end, 1)};
  if (word.front() == '0' && end == 1 && letter.is_any({"x", "b"})) return true;
  return letter.is("e") && word.find_first_not_of(decimal_digits, end + 1) != end + 1;
}

bool takes_length(const Token& word) {
  return word.is_any({"bit",       "tinyint", "smallint", "mediumint", "int",         "integer",
                      "bigint",    "decimal", "dec",      "numeric",   "number",      "fixed",
                      "float",     "double",  "real",     "precision", "char",        "character",
                      "nchar",     "varchar", "varchar2", "nvarchar",  "varying",     "binary",
                      "varbinary", "text",    "blob",     "time",      "datetime",    "timestamp",
                      "year",      "vector",  "int1",     "int2",      "int3",        "int4",
                      "int8",      "float4",  "float8",   "middleint", "varcharacter"});
}

bool begins_expression(const Token& word) {
  return word.is_any({"default", "check", "as", "by", "values", "select", "update", "set", "where", "="});
}

class LiteralRemover {
 public:
  explicit LiteralRemover(const QueryEvent& query) : tokens_(query), ansi_quotes_(query.ansi_quotes) {}

  std::string run() {
    while (!tokens_.at_end()) {
      const Token token = tokens_.take();
      append_gap(token);
      if (is_literal(token)) {
        take_rest_of_literal(token);
        text_ += '?';
      } else {
        text_ += token.raw;
        follow(token);
        last_ = token;
      }
    }
    return std::move(text_);
  }

 private:
  static bool touch(const Token& first, const Token& second) {
    return first.raw.data() + first.raw.size() == second.raw.data();
  }

  // Blanks stay as they are. A gap that holds a comment becomes one blank.
  void append_gap(const Token& token) {
    if (text_.empty()) return;
    const std::string_view gap(std::to_address(last_.raw.end()), std::to_address(token.raw.begin()));
    text_ += gap.find_first_not_of(" \t\r\n") == std::string_view::npos ? gap : " ";
  }

  bool is_literal(const Token& token) const {
    const Token& next = tokens_.peek();
    if (token.kind == Token::Kind::text) return true;
    if (token.kind == Token::Kind::quoted_name) return token.raw.front() == '"' && !ansi_quotes_;
    if (token.kind != Token::Kind::word) return false;
    if (token.is_any({"x", "b", "n"})) return next.kind == Token::Kind::text && touch(token, next);
    if (token.is_any({"true", "false"})) return true;
    if (in_length_ && token.raw.find_first_not_of(decimal_digits) == std::string_view::npos) return false;
    return is_number_word(token.raw, last_.is(".") && touch(last_, token));
  }

  // Takes the tokens that continue a literal. The tokenizer cuts x'1f' in two, and 1.5e-3 in five.
  void take_rest_of_literal(const Token& first) {
    in_length_ = false;
    for (last_ = first; last_.kind == Token::Kind::word || last_.kind == Token::Kind::symbol;) {
      const Token& next = tokens_.peek();
      const bool signs_exponent = (last_.raw.ends_with('e') || last_.raw.ends_with('E')) &&
                                  !last_.raw.starts_with("0x") && next.is_any({"+", "-"});
      const bool goes_on =
          next.kind == Token::Kind::word || next.kind == Token::Kind::text || next.is(".") || signs_exponent;
      if (!goes_on || !touch(last_, next)) return;
      last_ = tokens_.take();
    }
  }

  // Tracks whether the next number is the length of a type. CHAR(65) is a type after a column's name or after
  // the AS of a cast. Anywhere else it is a function, and 65 is a literal.
  void follow(const Token& token) {
    const bool may_be_type = last_.is("as") || (depth_ <= 1 && !in_expression_ && last_.is_name());
    const bool is_clock = token.is_any({"current_timestamp", "now", "localtime", "localtimestamp"});
    in_length_ =
        token.is("(") ? length_follows_ : in_length_ && (token.is(",") || is_number_word(token.raw, false));
    length_follows_ = is_clock || (may_be_type && takes_length(token));

    // Under SET STATEMENT sql_mode, the logged mode is not the one in which the server parsed the statement.
    // So double quotes may hold a string.
    if (token.is("sql_mode")) ansi_quotes_ = false;
    if (token.is("(")) ++depth_;
    if (token.is(")")) --depth_;
    if (in_expression_) {
      in_expression_ = depth_ > expression_depth_ || (depth_ == expression_depth_ && !token.is(","));
    } else if (begins_expression(token)) {
      in_expression_ = true;
      expression_depth_ = depth_;
    }
  }

  Tokenizer tokens_;
  bool ansi_quotes_;
  std::string text_;
  Token last_;
  std::int64_t depth_ = 0;
  bool in_expression_ = false;  // It lasts to the end of the clause in which it began.
  std::int64_t expression_depth_ = 0;
  bool length_follows_ = false;
  bool in_length_ = false;
};

}  // namespace

std::string without_literals(const QueryEvent& query) {
  return LiteralRemover(query).run();
}

}  // namespace tailrace::mysql
