#include "config/condition.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace tailrace {
namespace {

// Where one symbol begins another, the longer comes first.
constexpr std::array<std::pair<std::string_view, Condition::Kind>, 7> comparators{{
    {"<=", Condition::Kind::at_most},
    {">=", Condition::Kind::at_least},
    {"<>", Condition::Kind::unequal},
    {"!=", Condition::Kind::unequal},
    {"<", Condition::Kind::less},
    {">", Condition::Kind::greater},
    {"=", Condition::Kind::equal},
}};

constexpr std::array<std::string_view, 8> reserved_words{"AND", "OR",      "NOT",  "IS",
                                                         "IN",  "BETWEEN", "LIKE", "SELECT"};

Condition negation_of(Condition condition) {
  Condition negation{.kind = Condition::Kind::negation};
  negation.parts.push_back(std::move(condition));
  return negation;
}

class ConditionParser {
 public:
  explicit ConditionParser(std::string_view text) : rest_(text) { advance(0); }

  Condition parse() {
    Condition condition = parse_list(Condition::Kind::any, 0);
    if (!rest_.empty()) fail("expected a comparison, AND, OR or the end");
    return condition;
  }

 private:
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static bool is_in_word(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
           static_cast<unsigned char>(c) >= 0x80;
  }

  Condition parse_list(Condition::Kind kind, int depth) {
    const bool is_any = kind == Condition::Kind::any;
    Condition list{.kind = kind};
    do {
      list.parts.push_back(is_any ? parse_list(Condition::Kind::all, depth) : parse_factor(depth));
    } while (take_word(is_any ? "OR" : "AND"));
    if (list.parts.size() == 1) return std::move(list.parts.front());
    return list;
  }

  Condition parse_factor(int depth) {
    if (depth > condition_depth_max) fail(fmt::format("it is more than {} levels deep", condition_depth_max));
    if (take_word("NOT")) return negation_of(parse_factor(depth + 1));
    if (!take("(")) return parse_test();
    Condition inner = parse_list(Condition::Kind::any, depth + 1);
    if (!take(")")) fail("expected AND, OR or )");
    return inner;
  }

  Condition parse_test() {
    Condition test{.operands = {parse_operand()}};
    for (const auto& [symbol, kind] : comparators) {
      if (!take(symbol)) continue;
      test.kind = kind;
      test.operands.push_back(parse_operand());
      return test;
    }
    const bool has_is = take_word("IS");
    const bool has_not = take_word("NOT");
    if (has_is) {
      test.kind = Condition::Kind::is_null;
      if (!take_word("NULL")) fail("expected NULL");
    } else if (take_word("LIKE")) {
      test.kind = Condition::Kind::like;
      test.operands.push_back(parse_operand());
    } else if (take_word("BETWEEN")) {
      test.kind = Condition::Kind::between;
      test.operands.push_back(parse_operand());
      if (!take_word("AND")) fail("expected the AND of BETWEEN");
      test.operands.push_back(parse_operand());
    } else if (take_word("IN")) {
      test.kind = Condition::Kind::in;
      parse_items(test.operands);
    } else if (has_not) {
      fail("expected IN, BETWEEN or LIKE");
    }
    if (has_not) return negation_of(std::move(test));
    return test;
  }

  void parse_items(std::vector<Operand>& operands) {
    if (!take("(")) fail("expected (");
    do {
      operands.push_back(parse_operand());
    } while (take(","));
    if (!take(")")) fail("expected a comma or )");
  }

  Operand parse_operand() {
    const std::size_t place = place_;
    const char first = at(0);
    if (first == '\'') return {Operand::Kind::text, take_quoted(), place};
    if (first == '"' || first == '`') return {Operand::Kind::quoted_column, take_quoted(), place};
    if (is_digit(first) || first == '-' || first == '+' || first == '.')
      return {Operand::Kind::number, take_number(), place};

    const std::string word = next_word();
    if (word.empty() || std::ranges::count(reserved_words, word) > 0) fail("expected a column or a literal");
    Operand operand{Operand::Kind::column, std::string(rest_.substr(0, word.size())), place};
    if (word == "TRUE" || word == "FALSE") operand = {Operand::Kind::boolean, word, place};
    if (word == "NULL") operand = {Operand::Kind::null, word, place};
    advance(word.size());
    if (at(0) == '(') throw BadCondition(place, "a condition cannot call a function");
    return operand;
  }

  // A quote inside is written twice. A backslash is a character like any other.
  std::string take_quoted() {
    const char quote = at(0);
    std::string text;
    for (std::size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == quote) {
        ++i;
        if (at(i) != quote) {
          advance(i);
          return text;
        }
      }
      text += rest_[i];
    }
    fail("this quote is not closed");
  }

  std::string take_number() {
    std::size_t size = 0;
    const auto pass_sign = [&] { size += at(size) == '-' || at(size) == '+' ? 1 : 0; };
    const auto pass_digits = [&] {
      const std::size_t begin = size;
      while (is_digit(at(size))) ++size;
      return size > begin;
    };
    pass_sign();
    bool is_number = pass_digits();
    if (at(size) == '.') {
      ++size;
      is_number = pass_digits() || is_number;
    }
    if (at(size) == 'e' || at(size) == 'E') {
      ++size;
      pass_sign();
      is_number = pass_digits() && is_number;
    }
    if (!is_number || is_in_word(at(size))) fail("expected a number");
    std::string number(rest_.substr(0, size));
    advance(size);
    return number;
  }

  // In capitals. Empty if no word comes next.
  std::string next_word() const {
    std::string word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    for (char& c : word) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return word;
  }

  bool take_word(std::string_view word) {
    if (next_word() != word) return false;
    advance(word.size());
    return true;
  }

  bool take(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    advance(symbol.size());
    return true;
  }

  // Passes over these bytes and the space after them.
  void advance(std::size_t size) {
    size = std::min(rest_.find_first_not_of(" \t\r\n", size), rest_.size());
    for (const char c : rest_.substr(0, size))
      place_ += (static_cast<unsigned char>(c) & 0xC0U) != 0x80 ? 1 : 0;
    rest_.remove_prefix(size);
  }

  char at(std::size_t i) const { return i < rest_.size() ? rest_[i] : '\0'; }

  [[noreturn]] void fail(std::string_view reason) const { throw BadCondition(place_, reason); }

  std::string_view rest_;
  std::size_t place_ = 1;
};

}  // namespace

std::optional<std::size_t> Operand::find_in(std::span<const std::string> names) const {
  auto found = std::ranges::find(names, text);
  const std::string small = lower_case(text);
  if (found == names.end() && kind == Kind::column && std::ranges::count(names, small, lower_case) == 1)
    found = std::ranges::find(names, small, lower_case);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

std::string_view Operand::shown_name() const {
  constexpr std::size_t shown_bytes_max = 64;
  return kind == Kind::column && text.size() <= shown_bytes_max ? std::string_view(text) : "this";
}

BadCondition::BadCondition(std::size_t place, std::string_view reason)
    : std::runtime_error(fmt::format("at character {}: {}", place, reason)), place_(place) {}

Condition parse_condition(std::string_view text) {
  if (text.size() > condition_bytes_max)
    throw BadCondition(1, fmt::format("it is longer than {} bytes", condition_bytes_max));
  if (!is_utf8(text) || text.find('\0') != std::string_view::npos)
    throw BadCondition(1, "it is not UTF-8, or holds a zero byte");
  return ConditionParser(text).parse();
}

}  // namespace tailrace
