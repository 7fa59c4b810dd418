#include "routing/secrecy.h"

#include <algorithm>
#include <array>
#include <map>

#include "format/json/json_members.h"
#include "format/values/names.h"

namespace tailrace {
namespace {

bool could_be_made_by(const Mask& mask, std::string_view json) {
  constexpr std::size_t digest_characters_min = 32;
  const std::optional<std::string> text = format::name_text(json);
  if (!text) return false;
  if (mask.kind == Mask::Kind::redact) return text->find_first_not_of('*') == std::string::npos;
  if (mask.kind == Mask::Kind::truncate) {
    const auto begins_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80; };
    return std::ranges::count_if(*text, begins_character) <= mask.length;
  }
  return text->size() >= digest_characters_min &&
         text->find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

std::optional<Secrecy> secrecy_of(const HiddenColumns& hidden, const TableSchema& table, NameMode field_names,
                                  bool trusts_masks) {
  const TableRule rule = hidden.rule_for(table.name);
  if (!rule.hides_any()) return std::nullopt;

  std::vector<std::string> names = hidden.known_columns(table.name);
  for (const Column& column : table.columns) names.push_back(column.name);
  for (const Pattern& pattern : rule.hidden_patterns()) names.push_back(pattern.text());
  for (const Pattern& pattern : rule.included) names.push_back(pattern.text());
  std::map<std::string, std::string> columns;
  for (const std::string& name : names) columns.emplace(format::field_name(name, field_names), name);
  const auto column_of = [columns](const std::string& field) {
    const auto found = columns.find(field);
    return found == columns.end() ? field : found->second;
  };

  return Secrecy{.hides =
                     [=](const std::string& field) {
                       const std::string column = column_of(field);
                       return trusts_masks ? rule.leaves_out(column) : rule.hides(column);
                     },
                 .looks_masked =
                     [=](const std::string& field, std::string_view value) {
                       const std::string column = column_of(field);
                       return !rule.leaves_out(column) && could_be_made_by(*rule.mask_of(column), value);
                     }};
}

}  // namespace tailrace
