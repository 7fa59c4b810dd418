#include "mysql/protocol/tokenizer.h"

#include <algorithm>
#include <utility>

namespace tailrace::mysql {
namespace {

bool is_word_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' ||
         static_cast<std::uint8_t>(c) >= 0x80;
}

bool is_blank_byte(char c) {
  return static_cast<std::uint8_t>(c) <= ' ';
}

char closing_quote(char opening) {
  return opening == '[' ? ']' : opening;
}

}  // namespace

bool Token::is(std::string_view word) const {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
  return std::ranges::equal(raw, word, {}, lower);
}

bool Token::is_any(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return is(word); });
}

std::string Token::value() const {
  if (kind != Kind::quoted_name && kind != Kind::text) return std::string(raw);
  std::string plain;
  for (std::size_t i = 1; i + 1 < raw.size(); ++i) {
    plain += raw[i];
    if (raw[i] == closing_quote(raw.front())) ++i;
  }
  return plain;
}

Token Tokenizer::take() {
  skip_blanks();
  Token token;
  if (!rest_.empty()) {
    const char first = rest_.front();
    if (first == '\'' || first == '"' || first == '`' || (first == '[' && bracket_quotes_)) {
      token = {first == '\'' ? Token::Kind::text : Token::Kind::quoted_name, rest_.substr(0, quoted_size())};
    } else if (is_word_byte(first)) {
      token = {Token::Kind::word, {rest_.begin(), std::ranges::find_if_not(rest_, is_word_byte)}};
    } else {
      token = {Token::Kind::symbol, rest_.substr(0, 1)};
    }
    rest_.remove_prefix(token.raw.size());
  }
  return std::exchange(next_, token);
}

bool Tokenizer::accept(std::string_view word) {
  if (!next_.is(word)) return false;
  take();
  return true;
}

void Tokenizer::skip_blanks() {
  while (!rest_.empty()) {
    if (is_blank_byte(rest_.front())) {
      rest_.remove_prefix(1);
    } else if (rest_.starts_with("/*!") || (mariadb_ && rest_.starts_with("/*M!"))) {
      skip_past("!", 2);
      rest_.remove_prefix(std::min(rest_.find_first_not_of("0123456789"), rest_.size()));
      in_executed_comment_ = true;
    } else if (rest_.starts_with("/*")) {
      skip_past("*/", 2);
    } else if (in_executed_comment_ && rest_.starts_with("*/")) {
      rest_.remove_prefix(2);
      in_executed_comment_ = false;
    } else if (rest_.front() == '#' ||
               (rest_.starts_with("--") && (rest_.size() == 2 || is_blank_byte(rest_[2])))) {
      skip_past("\n", 1);
    } else {
      return;
    }
  }
}

void Tokenizer::skip_past(std::string_view end, std::size_t from) {
  const std::size_t at = rest_.find(end, from);
  rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + end.size());
}

std::size_t Tokenizer::quoted_size() const {
  const char quote = closing_quote(rest_.front());
  const bool is_string = quote == '\'' || (quote == '"' && !ansi_quotes_);
  for (std::size_t i = 1; i < rest_.size(); ++i) {
    const bool escapes = rest_[i] == '\\' && backslash_escapes_ && is_string;
    const bool doubled = rest_[i] == quote && i + 1 < rest_.size() && rest_[i + 1] == quote;
    if (escapes || doubled) {
      ++i;
    } else if (rest_[i] == quote) {
      return i + 1;
    }
  }
  return rest_.size();
}

std::string take_column_name(Tokenizer& tokens) {
  tokens.accept(".");
  std::string name = tokens.take().value();
  while (tokens.accept(".")) name = tokens.take().value();
  return name;
}

}  // namespace tailrace::mysql
