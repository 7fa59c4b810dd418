#include "postgres/codec/values/default_expression.h"

#include <algorithm>
#include <array>

#include "postgres/codec/values/scanner.h"

namespace tailrace::postgres::codec {
namespace {

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '.';
}

}  // namespace

bool is_computed(std::string_view expression) {
  constexpr std::array<std::string_view, 5> clocks{"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP",
                                                   "LOCALTIME", "LOCALTIMESTAMP"};
  if (std::ranges::find(clocks, expression) != clocks.end()) return true;
  if (expression.starts_with('(')) expression.remove_prefix(1);
  const auto name_size =
      static_cast<std::size_t>(std::ranges::find_if_not(expression, is_name_character) - expression.begin());
  const std::string_view arguments = expression.substr(name_size);
  return name_size > 0 && arguments.starts_with('(') && arguments.find(')') != std::string_view::npos;
}

std::optional<std::string> default_literal(std::string_view expression) {
  if (expression.empty() || expression.starts_with("NULL::")) return std::nullopt;
  Scanner scanner(expression);
  scanner.until('\'', '\'');
  if (!scanner.take('\'')) return std::string(expression);

  std::string literal(scanner.until('\'', '\''));
  while (scanner.take("''")) {
    literal += '\'';
    literal += scanner.until('\'', '\'');
  }
  if (!scanner.take('\'')) return std::nullopt;
  return literal;
}

}  // namespace tailrace::postgres::codec
