#include "import/connect/java_regex.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "config/name_rewriter.h"

namespace tailrace::importing {
namespace {

// Takes the next token: a character, an escape, a whole [class] or a whole \Q...\E.
std::string_view take_token(std::string_view& rest) {
  std::size_t size = 1;
  if (rest.starts_with("\\Q")) {
    size = std::min(rest.find("\\E"), rest.size()) + 2;
  } else if (rest.starts_with('\\')) {
    size = rest.starts_with("\\u") ? 6 : 2;
  } else if (rest.starts_with('[')) {
    const std::size_t first = rest.starts_with("[^") ? 2 : 1;
    for (size = first; size < rest.size() && (rest[size] != ']' || size == first);)
      size += rest[size] == '\\' ? 2 : 1;
    ++size;
  }
  const std::string_view token = rest.substr(0, size);
  rest.remove_prefix(token.size());
  return token;
}

// Translates the escapes that RE2 lacks, and refuses those that it would accept with another meaning.
std::string escape_in_re2(std::string_view token) {
  if (token.starts_with("\\u")) return fmt::format("\\x{{{}}}", token.substr(2));
  if (token.starts_with("\\Q")) return std::string(token) + (token.ends_with("\\E") ? "" : "\\E");
  if (token.size() == 2 && token[0] == '\\' && token.find_first_of("0123456789v") == 1)
    throw UsageError(fmt::format("RE2 has no {}", token));
  return std::string(token);
}

std::string class_in_re2(std::string_view token) {
  std::string result = "[";
  for (token.remove_prefix(1); !token.empty();) {
    if (token.starts_with('[') || token.starts_with("&&"))
      throw UsageError("RE2 has no class within a class");
    result += escape_in_re2(take_token(token));
  }
  return result;
}

std::string regex_in_re2(std::string_view rest, Anchors anchors) {
  std::string result;
  while (!rest.empty()) {
    const std::string_view token = take_token(rest);
    if (anchors == Anchors::drop && (token == "^" || token == "$")) continue;
    result += token.starts_with('[') ? class_in_re2(token) : escape_in_re2(token);
    if (token != "(" || !rest.starts_with('?')) continue;
    if (rest.substr(0, rest.find_first_not_of("?-imsU")).find('U') != std::string_view::npos)
      throw UsageError("the flag U has another meaning in RE2");
    if (!rest.starts_with("?<") || rest.starts_with("?<=") || rest.starts_with("?<!")) continue;
    result += "?P";
    rest.remove_prefix(1);
  }
  const re2::RE2 compiled(result, re2::RE2::Quiet);
  if (!compiled.ok()) throw UsageError("RE2 finds " + compiled.error());
  return result;
}

// Java reads digits for as long as they name a group.
int take_group_number(std::string_view& rest, int groups) {
  int number = -1;
  for (; !rest.empty() && rest.front() >= '0' && rest.front() <= '9'; rest.remove_prefix(1)) {
    const int longer = std::max(number, 0) * 10 + (rest.front() - '0');
    if (number >= 0 && longer > groups) break;
    number = longer;
  }
  if (number < 0) throw UsageError("a $ names no group");
  return number;
}

std::string replacement_in_braces(std::string_view rest, int groups) {
  std::string result;
  while (!rest.empty()) {
    if (rest.starts_with("${")) {
      const std::string_view group = rest.substr(0, std::min(rest.find('}'), rest.size()) + 1);
      result += group.substr(1);
      rest.remove_prefix(group.size());
    } else if (rest.starts_with('$')) {
      rest.remove_prefix(1);
      result += fmt::format("{{{}}}", take_group_number(rest, groups));
    } else {
      if (rest.size() > 1 && rest.starts_with('\\')) rest.remove_prefix(1);
      if (rest.starts_with('{')) throw UsageError("a brace cannot be written");
      result += rest.front();
      rest.remove_prefix(1);
    }
  }
  return result;
}

}  // namespace

std::optional<std::string> translate_regex(const PropertyReader& reader, const std::string& name,
                                           std::string_view java, Anchors anchors) {
  try {
    return regex_in_re2(java, anchors);
  } catch (const UsageError& error) {
    reader.refuse(name, fmt::format("has the expression {}, which is left out: {}", java, error.what()),
                  "write it without look-around, back-references and Java's other extensions");
    return std::nullopt;
  }
}

std::vector<std::string> take_regexes(const PropertyReader& reader, const std::string& name,
                                      Anchors anchors) {
  const std::string list = reader.take(name, "");
  std::vector<std::string> pieces(1);
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ',') {
      pieces.emplace_back();
      continue;
    }
    const bool is_escape = list[at] == '\\' && at + 1 < list.size();
    if (is_escape) ++at;
    if (is_escape && list[at] != ',') pieces.back() += '\\';
    pieces.back() += list[at];
  }
  std::vector<std::string> regexes;
  for (const std::string& piece : pieces) {
    const std::string_view java = trimmed(piece);
    if (java.empty()) continue;
    if (auto regex = translate_regex(reader, name, java, anchors)) regexes.push_back(std::move(*regex));
  }
  return regexes;
}

std::vector<std::string> take_exclusions(const PropertyReader& reader, const std::string& name,
                                         Anchors anchors) {
  const std::size_t problems = reader.findings().problems.size();
  std::vector<std::string> regexes = take_regexes(reader, name, anchors);
  if (reader.findings().problems.size() == problems) return regexes;
  reader.findings().action("an exclusion or a mask that is not mapped matches everything: correct its .*");
  return {".*"};
}

std::optional<Rewrite> translate_rewrite(const PropertyReader& reader, const std::string& name,
                                         const std::string& regex, std::string_view replacement) {
  try {
    Rewrite rewrite{regex,
                    replacement_in_braces(replacement, compile_regex(regex)->NumberOfCapturingGroups())};
    const NameRewriter checked(rewrite);
    return rewrite;
  } catch (const UsageError& error) {
    reader.refuse(name, fmt::format("cannot be translated: {}", error.what()), "correct it");
    return std::nullopt;
  }
}

std::vector<std::string> alternatives_of(std::string_view regex) {
  std::vector<std::string> parts(1);
  for (int depth = 0; !regex.empty();) {
    const std::string_view token = take_token(regex);
    depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
    if (token == "|" && depth == 0) {
      parts.emplace_back();
    } else {
      parts.back() += token;
    }
  }
  return parts;
}

std::vector<std::string> caseless_patterns(const std::vector<std::string>& regexes) {
  std::vector<std::string> patterns;
  patterns.reserve(regexes.size());
  for (const std::string& regex : regexes) patterns.push_back(between_slashes("(?i)" + regex));
  return patterns;
}

}  // namespace tailrace::importing
