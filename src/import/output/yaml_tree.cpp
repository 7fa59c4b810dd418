#include "import/output/yaml_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "config/names.h"
#include "import/connect/property_reader.h"

namespace tailrace::importing {
namespace {

std::string yaml_scalar(std::string_view text) {
  const bool is_word = !text.empty() && text.front() != '-' && text.front() != '.' &&
                       std::ranges::all_of(text, config::is_topic_character);
  if (is_word && lower_case(text) != "null") return std::string(text);
  // Single quotes leave a regular expression readable, but have no way to write a control character.
  const char quote = printable(text) == text ? '\'' : '"';
  std::string inner;
  for (const char c : text) {
    if (quote == '\'' && c == '\'') inner += '\'';
    if (quote == '"' && (c == '"' || c == '\\')) inner += '\\';
    inner += c;
  }
  return quote + printable(inner) + quote;
}

std::string without_variables(std::string_view text) {
  std::string result;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("${")) result += '$';
    result += text.front();
  }
  return result;
}

}  // namespace

Yaml& Yaml::operator[](std::string_view key) {
  const auto found = std::ranges::find(children_, key, &Yaml::key_);
  if (found != children_.end()) return *found;
  children_.emplace_back().key_ = key;
  return children_.back();
}

Yaml& Yaml::append() {
  kind_ = Kind::list;
  return children_.emplace_back();
}

void Yaml::set(std::string_view text) {
  kind_ = Kind::scalar;
  value_ = text;
  variable_.clear();
}

void Yaml::set_list(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) append().set(text);
}

void Yaml::set_variable(std::string_view name, std::string_view stand_in) {
  set(stand_in);
  variable_ = name;
}

bool Yaml::is_empty() const {
  return kind_ != Kind::scalar && std::ranges::all_of(children_, &Yaml::is_empty);
}

std::string Yaml::text(Variables variables) const {
  std::string out;
  write(out, 0, false, variables);
  return out;
}

void Yaml::write(std::string& out, std::size_t indent, bool continues_line, Variables variables) const {
  for (const Yaml& child : children_) {
    if (child.is_empty()) continue;
    if (!std::exchange(continues_line, false)) out.append(indent, ' ');
    out += kind_ == Kind::list ? "-" : yaml_scalar(child.key_) + ':';
    if (!child.variable_.empty() && variables == Variables::named) {
      out += fmt::format(" ${{{}}}\n", child.variable_);
    } else if (child.kind_ == Kind::scalar) {
      out += fmt::format(" {}\n", yaml_scalar(without_variables(child.value_)));
    } else {
      out += kind_ == Kind::list ? ' ' : '\n';
      child.write(out, indent + 2, kind_ == Kind::list, variables);
    }
  }
}

std::string yaml_comment(std::string_view lead, std::string_view line) {
  constexpr std::size_t columns_max = 110;
  std::string out;
  std::string current = fmt::format("# {}", lead);
  for (const std::string& word : split_list(line, ' ')) {
    if (current.size() + word.size() >= columns_max) out += std::exchange(current, "#  ") + '\n';
    current += ' ' + word;
  }
  return out + current + '\n';
}

}  // namespace tailrace::importing
