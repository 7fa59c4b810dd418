#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "config/field_rules.h"
#include "config/time_pattern.h"
#include "config/yaml/sections.h"

// The keys of a rule that shape the fields of its records.
namespace tailrace::config {
namespace {

std::vector<FieldRules::Rename> read_renames(const Field& field) {
  std::vector<FieldRules::Rename> renames;
  for (const Field& entry : field.named_entries()) {
    if (std::ranges::count(renames, entry.text(), &FieldRules::Rename::field) > 0)
      entry.refuse("gives a second column the same name", "give each its own");
    renames.push_back({entry.key(), entry.text()});
  }
  return renames;
}

Cast::To read_cast_type(const Field& field) {
  // Kafka Connect's names.
  if (field.text() == "float32") return Cast::To::float32;
  if (field.text() == "float64") return Cast::To::float64;
  return static_cast<Cast::To>(field.one_of({cast_names.begin(), cast_names.end()}));
}

Cast read_cast(const Field& entry) {
  if (!entry.is_mapping()) return {.column = entry.key(), .to = read_cast_type(entry)};
  const Section section = entry.section({"to", "format", "unit", "truncate"});
  Cast cast{.column = entry.key(), .to = read_cast_type(section.get("to"))};
  if (const auto format = section.find("format")) {
    if (cast.to < Cast::To::string)
      format->refuse("applies only to a time", "cast to string, iso, unix, timestamp, date or time");
    cast.format = format->text();
    format->check([&] { TimePattern{cast.format}; });
  }
  if (const auto unit = section.find("unit")) {
    if (!cast.is_of_time())
      unit->refuse("applies only to a time", "cast to iso, unix, timestamp, date or time, or give a format");
    cast.unit = static_cast<Cast::Unit>(unit->one_of({time_unit_names.begin(), time_unit_names.end()}));
  }
  if (const auto truncate = section.find("truncate")) {
    if (cast.to > Cast::To::int64) truncate->refuse("applies only to an integer or a boolean", "remove it");
    cast.truncates = truncate->boolean();
  }
  return cast;
}

// The type is YAML 1.2's, except that digits which begin with a needless 0 stay text. So does a variable.
void read_constant(const Field& field, AddedField& added) {
  const std::string text = field.secret_text();
  added.value = text;
  if (!field.is_plain_scalar()) return;
  if (const std::string lower = lower_case(text); lower == "true" || lower == "false") {
    added.value = lower == "true";
    return;
  }
  const std::string_view number = std::string_view(text).substr(text.starts_with('+') ? 1 : 0);
  const std::string_view digits = number.substr(number.starts_with('-') ? 1 : 0);
  if (digits.empty() || digits.find_first_not_of("0123456789.eE+-") != std::string_view::npos) return;
  if (digits.find_first_not_of("0123456789") == std::string_view::npos) {
    if (digits.size() > 1 && digits.front() == '0') return;
    const std::optional<std::int64_t> integer = parse_integer<std::int64_t>(number);
    if (!integer) field.refuse("does not fit in 64 bits", "put it in quotes, to send it as text");
    added.value = *integer;
    return;
  }
  double real = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), real);
  if (end != number.end()) return;
  if (error != std::errc{}) field.refuse("does not fit in a double", "put it in quotes, to send it as text");
  added.value = real;
}

AddedField read_added(const Field& entry) {
  AddedField added{.name = entry.key()};
  if (!entry.is_mapping()) {
    read_constant(entry, added);
    return added;
  }
  const Section section = entry.section({"value", "from", "required"});
  if (const auto from = section.find("from")) {
    if (section.find("value")) entry.refuse("has both value and from", "remove one");
    added.from = from->choice<AddedField::From>(
        {{"topic", AddedField::From::topic}, {"timestamp", AddedField::From::timestamp}});
  } else {
    read_constant(section.get("value"), added);
  }
  if (const auto required = section.find("required")) added.is_required = required->boolean();
  return added;
}

}  // namespace

FieldRules read_field_rules(const Section& rule) {
  for (const char* key : {"rename", "add", "cast", "bare_key", "reshape_key"}) {
    if (const auto field = rule.find(key); field && rule.find("outbox"))
      field->refuse("does not apply to an outbox",
                    "remove it; the outbox section says what its records hold");
  }
  FieldRules rules;
  if (const auto rename = rule.find("rename")) rules.renames = read_renames(*rename);
  if (const auto cast = rule.find("cast")) {
    for (const Field& entry : cast->named_entries()) rules.casts.push_back(read_cast(entry));
  }
  if (const auto add = rule.find("add")) {
    for (const Field& entry : add->named_entries()) {
      if (std::ranges::count(rules.renames, entry.key(), &FieldRules::Rename::field) > 0)
        entry.refuse("has the name that rename gives to a column", "give one of them another");
      rules.added.push_back(read_added(entry));
    }
  }
  if (const auto bare = rule.find("bare_key")) rules.bare_key = bare->boolean();
  if (const auto reshape = rule.find("reshape_key")) rules.reshape_key = reshape->boolean();
  return rules;
}

}  // namespace tailrace::config
