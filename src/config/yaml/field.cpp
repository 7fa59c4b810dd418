#include "config/yaml/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "config/names.h"
#include "config/yaml/variables.h"

namespace tailrace::config {
namespace {

std::string listed(const Names& names) {
  return join(std::vector<std::string>(names.begin(), names.end()), ", ");
}

std::string advice_for(std::string_view given, const Names& names) {
  const std::optional<std::string_view> nearest = nearest_name(given, names);
  if (!nearest) return "use one of: " + listed(names);
  return fmt::format("did you mean \"{}\"? Valid here: {}", *nearest, listed(names));
}

}  // namespace

std::string Field::place() const {
  return fmt::format("{}:{}", printable(file_), entry_.line);
}

void Field::refuse(std::string_view predicate, std::string fix) const {
  refuse_at(file_, entry_.line, fmt::format("{} {}", path_.empty() ? "the file" : path_, predicate),
            std::move(fix));
}

void Field::check(const std::function<void()>& use) const {
  try {
    use();
  } catch (const UsageError& error) {
    refuse(fmt::format("is wrong: {}", error.what()), error.fix());
  }
}

void Field::refuse_value(std::string_view expected, std::string fix) const {
  // Shows the text before its variables are expanded, so that nothing from the environment is shown.
  const std::string& written = entry_.value->text;
  refuse(fmt::format("must be {}{}", expected, is_plain_word(written) ? ", not \"" + written + '"' : ""),
         std::move(fix));
}

Field Field::child(const Entry& entry) const {
  Field field(file_, nullptr);
  field.entry_ = entry;
  field.path_ = path_;
  if (!entry.key.empty()) field.path_ += (path_.empty() ? "" : ".") + entry.key;
  return field;
}

std::string Field::expanded(bool is_secret) const {
  const YamlNode& node = *entry_.value;
  if (node.kind == YamlNode::Kind::null) {
    refuse("has no value", "give one or remove it; quote a value that is null or ~, or starts with # or &");
  }
  // An entry of a list has no key of its own, and goes by the list's.
  const std::string subject =
      entry_.key.empty() ? "must list single values, but has " : "must be a single value, but is ";
  if (node.kind == YamlNode::Kind::list) {
    refuse(subject + "a list",
           entry_.key.empty() ? "write one list, with none inside it; quote a value that starts with ["
                              : "give one value; quote it if it starts with [ or with a dash and a space");
  }
  if (node.kind == YamlNode::Kind::mapping) {
    refuse(subject + "a set of keys",
           "quote a value that starts with { or holds a colon and a space; indent no key deeper than the one "
           "before it that takes a value");
  }
  try {
    return expand_variables(node.text, is_secret);
  } catch (const UsageError& error) {
    refuse(error.what(), error.fix());
  }
}

std::string Field::text() const {
  std::string value(trimmed(expanded(false)));
  if (value.empty()) refuse("is empty", "give it a value, or remove it");
  if (printable(value) != value) refuse("holds a line break or a control character", "write it on one line");
  return value;
}

std::string Field::secret_text() const {
  return expanded(true);
}

int Field::integer(int min, int max) const {
  const std::optional<int> value = parse_integer<int>(text());
  if (!value || *value < min || *value > max) {
    refuse_value(fmt::format("a whole number from {} to {}", min, max), "write one in that range, in digits");
  }
  return *value;
}

std::uint64_t Field::size_bytes() const {
  using Unit = std::pair<std::string_view, std::uint64_t>;
  constexpr std::array units{Unit{"kib", 1U << 10U}, Unit{"mib", 1U << 20U}, Unit{"gib", 1U << 30U},
                             Unit{"kb", 1000},       Unit{"mb", 1'000'000},  Unit{"gb", 1'000'000'000}};
  const std::string value = lower_case(text());
  const std::size_t end = std::min(value.find_first_not_of("0123456789"), value.size());
  const std::optional<std::uint32_t> count = parse_integer<std::uint32_t>(value.substr(0, end));
  const auto* const unit =
      std::ranges::find(units, trimmed(std::string_view(value).substr(end)), &Unit::first);
  if (!count || *count == 0 || unit == units.end())
    refuse_value("a size with its unit",
                 "write a whole number above 0, and KiB, MiB, GiB, kB, MB or GB: 100MiB");
  return *count * unit->second;
}

bool Field::boolean() const {
  const std::string value = lower_case(text());
  if (value == "true" || value == "yes" || value == "on") return true;
  if (value == "false" || value == "no" || value == "off") return false;
  refuse_value("true or false", advice_for(value, {"true", "false"}));
}

std::size_t Field::one_of(const Names& names) const {
  const std::string value = lower_case(text());
  const auto found = std::ranges::find(names, value);
  if (found == names.end()) {
    refuse_value((names.size() > 1 ? "one of " : "") + listed(names), advice_for(value, names));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<Field> Field::items() const {
  if (entry_.value->kind == YamlNode::Kind::scalar) return {*this};
  if (entry_.value->kind == YamlNode::Kind::mapping)
    refuse("must be a list, but is a set of keys",
           "write [first, second], or begin each entry with a dash and a space");
  std::vector<Field> fields;
  fields.reserve(entry_.value->entries.size());
  for (const Entry& entry : entry_.value->entries) fields.push_back(child(entry));
  return fields;
}

std::vector<Field> Field::children(std::string fix) const {
  const YamlNode& node = *entry_.value;
  const std::string expected = "must hold lines of the form \"key: value\", but is ";
  if (node.kind == YamlNode::Kind::list)
    refuse(expected + "a list", "leave out the dashes or brackets, and " + fix);
  if (node.kind == YamlNode::Kind::scalar) refuse(expected + "a single value", std::move(fix));
  std::vector<Field> fields;
  fields.reserve(node.entries.size());
  for (const Entry& entry : node.entries) {
    if (!is_plain_word(entry.key)) {
      child({.line = entry.line})
          .refuse("has a key that is not a plain name",
                  "write \"key: value\" with a space after the colon, and indent with ordinary spaces");
    }
    fields.push_back(child(entry));
  }
  return fields;
}

std::vector<Field> Field::entries() const {
  std::vector<Field> fields = children("write each on a line of its own, with a space after the colon");
  for (const Field& field : fields) {
    if (field.entry_.value->kind != YamlNode::Kind::null) continue;
    // Between braces, what follows a comma in an unquoted secret becomes a key with no value.
    child({.line = field.entry_.line})
        .refuse("has a key with no value", "give one, and quote a value that has a comma or starts with #");
  }
  return fields;
}

std::vector<Field> Field::named_entries() const {
  const YamlNode& node = *entry_.value;
  const auto is_name = [](const Entry& entry) {
    return !entry.key.empty() && printable(entry.key) == entry.key &&
           entry.value->kind != YamlNode::Kind::null;
  };
  // Whatever is wrong with it, entries() refuses.
  if (node.kind != YamlNode::Kind::mapping || !std::ranges::all_of(node.entries, is_name)) return entries();
  std::vector<Field> fields;
  fields.reserve(node.entries.size());
  for (const Entry& entry : node.entries) fields.push_back(child(entry));
  return fields;
}

Section Field::section(const Names& keys) const {
  std::vector<Field> fields = children("write each on a line of its own; the keys are " + listed(keys));
  for (const Field& field : fields) {
    if (std::ranges::find(keys, field.key()) != keys.end()) continue;
    // As in entries(), a key with no value may be the rest of a secret.
    const bool named = field.entry_.value->kind != YamlNode::Kind::null;
    child({.line = field.entry_.line})
        .refuse(named ? fmt::format("has the unknown key \"{}\"", field.key())
                      : "has an unknown key with no value",
                advice_for(field.key(), keys));
  }
  return {*this, std::move(fields)};
}

std::optional<Field> Section::find(std::string_view key) const {
  const auto found = std::ranges::find(fields_, key, &Field::key);
  if (found == fields_.end()) return std::nullopt;
  return *found;
}

Field Section::get(std::string_view key) const {
  if (std::optional<Field> field = find(key)) return *field;
  whole_.refuse(fmt::format("lacks the key \"{}\"", key), "add it; docs/configuration.md describes each key");
}

}  // namespace tailrace::config
