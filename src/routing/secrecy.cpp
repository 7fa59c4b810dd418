#include "routing/secrecy.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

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

// Says which columns a field of an old record may hold, since rules can give a column's name to another.
class FieldOrigins {
 public:
  FieldOrigins(const std::vector<std::string>& columns, const FieldNames& given, NameMode mode) {
    for (const std::string& name : columns) columns_.emplace(format::field_name(name, mode), name);
    for (const auto& [field, written] : given) {
      std::vector<std::string>& origins = given_[format::field_name(field, mode)];
      const std::size_t count = origins.size();
      for (const std::string& name : columns) {
        if (names_column(written, name)) origins.push_back(name);
      }
      if (origins.size() == count && !written.empty()) origins.push_back(written);
    }
  }

  // With `only_given`, a name that a rule gives is never that of a column.
  std::vector<std::string> of(const std::string& field, bool only_given) const {
    const auto given = given_.find(field);
    const auto column = columns_.find(field);
    std::vector<std::string> origins = given == given_.end() ? std::vector<std::string>() : given->second;
    if (given != given_.end() && (only_given || column == columns_.end())) return origins;
    if (column != columns_.end()) {
      origins.push_back(column->second);
    } else if (const auto yielded = name_before_yielding(field)) {
      origins = of(*yielded, false);
    } else {
      origins.push_back(field);
    }
    return origins;
  }

  bool is_given(const std::string& field) const { return given_.contains(field); }

 private:
  // A field whose name a rule has taken gets underscores after it: see FieldPlan.
  std::optional<std::string> name_before_yielding(std::string field) const {
    for (const std::string_view underscore : {"_u005f", "_"}) {
      while (field.ends_with(underscore)) {
        field.resize(field.size() - underscore.size());
        if (is_given(field)) return field;
      }
    }
    return std::nullopt;
  }

  std::map<std::string, std::string> columns_;
  std::map<std::string, std::vector<std::string>> given_;
};

}  // namespace

std::optional<Secrecy> secrecy_of(const HiddenColumns& hidden, const FieldHistory& history,
                                  const TableSchema& table, NameMode field_names, bool trusts_masks) {
  const TableRule rule = hidden.rule_for(table.name);
  if (!rule.hides_any()) return std::nullopt;

  std::vector<std::string> names = hidden.known_columns(table.name);
  for (const Column& column : table.columns) names.push_back(column.name);
  for (const Pattern& pattern : rule.hidden_patterns()) names.push_back(pattern.text());
  for (const Pattern& pattern : rule.included) names.push_back(pattern.text());
  const FieldOrigins ever(names, history.names_of(table.name, rule.fields), field_names);
  const FieldOrigins today(names, names_given_by(rule.fields), field_names);
  // Once no record holds a hidden value, a field that records still get is what it is today.
  std::set<std::string> sent;
  for (const std::string& name : names) {
    if (!rule.leaves_out(name)) sent.insert(format::field_name(name, field_names));
  }
  const auto columns_in = [=](const std::string& field) {
    return trusts_masks && (today.is_given(field) || sent.contains(field)) ? today.of(field, true)
                                                                           : ever.of(field, false);
  };
  const auto hides = [=](const std::string& field) {
    return std::ranges::any_of(columns_in(field), [&](const std::string& column) {
      return trusts_masks ? rule.leaves_out(column) : rule.hides(column);
    });
  };
  const auto looks_masked = [=](const std::string& field, std::string_view value) {
    return std::ranges::all_of(columns_in(field), [&](const std::string& column) {
      return !rule.hides(column) ||
             (!rule.leaves_out(column) && could_be_made_by(*rule.mask_of(column), value));
    });
  };
  return Secrecy{.hides = hides, .looks_masked = looks_masked};
}

}  // namespace tailrace
