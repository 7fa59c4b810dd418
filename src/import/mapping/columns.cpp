#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "import/connect/java_regex.h"
#include "import/mapping/draft.h"

namespace tailrace::importing {
namespace {

struct ImportedMask {
  int rank = 0;  // Of the masks that match a column, Debezium applies the one with the lowest.
  std::string with;
  std::string length;
  std::string algorithm;
  std::string salt;
  std::vector<std::string> columns;
};

// Java has aliases such as SHA and SHA256. Empty if tailrace lacks the algorithm.
std::string algorithm_named(const std::string& java) {
  std::string name = lower_case(java);
  if (name == "sha") return "sha-1";
  if (re2::RE2::FullMatch(name, R"(sha(1|\d{3}))")) name.insert(3, "-");
  return re2::RE2::FullMatch(name, "md5|sha-1|sha3?-(224|256|384|512)") ? name : "";
}

std::optional<ImportedMask> mask_named(const std::string& name) {
  ImportedMask mask;
  std::string version;
  if (re2::RE2::FullMatch(name, R"(column\.truncate\.to\.(\d{1,6})\.chars)", &mask.length)) {
    mask.with = "truncate";
  } else if (re2::RE2::FullMatch(name, R"(column\.mask\.with\.(\d{1,6})\.chars)", &mask.length)) {
    mask.rank = 1;
    mask.with = "redact";
  } else if (re2::RE2::FullMatch(name, R"(column\.mask\.hash\.(v2\.)?([^.]+)\.with\.salt\.(.+))", &version,
                                 &mask.algorithm, &mask.salt)) {
    mask.rank = version.empty() ? 2 : 3;
    mask.with = version.empty() ? "salted-java-hash" : "salted-hash";
  } else {
    return std::nullopt;
  }
  return mask;
}

std::vector<ImportedMask> take_masks(const PropertyReader& connector) {
  std::vector<ImportedMask> masks;
  for (const std::string& name : connector.names()) {
    std::optional<ImportedMask> mask = name.starts_with("column.") ? mask_named(name) : std::nullopt;
    if (!mask) continue;
    mask->columns = take_exclusions(connector, name);
    mask->algorithm = algorithm_named(mask->algorithm);
    if (!mask->salt.empty() && mask->algorithm.empty()) {
      connector.refuse(name, "has an algorithm that tailrace lacks, so its columns are redacted",
                       "tailrace has MD5, SHA-1, and SHA-2 and SHA-3 of 224 to 512 bits");
      mask = {.rank = mask->rank, .with = "redact", .columns = mask->columns};
    }
    if (!mask->columns.empty()) masks.push_back(std::move(*mask));
  }
  // In tailrace the last mask that matches wins, so the lowest rank goes last.
  std::ranges::stable_sort(masks, std::greater(), &ImportedMask::rank);
  return masks;
}

void write_masks(const Draft& draft, const std::vector<ImportedMask>& masks, Yaml& list) {
  std::map<std::string, std::string> variables;
  for (const ImportedMask& mask : masks) {
    Yaml& entry = list.append();
    entry["columns"].set_list(caseless_patterns(mask.columns));
    entry["with"].set(mask.with);
    if (!mask.length.empty()) entry["length"].set(mask.length);
    if (mask.salt.empty()) continue;
    entry["algorithm"].set(mask.algorithm);
    const std::string next = fmt::format("MASK_SALT_{}", variables.size() + 1);
    draft.ask_for(entry["salt"], variables.try_emplace(mask.salt, next).first->second,
                  "the salt of the mask on " + join(mask.columns, ", "));
  }
}

void map_hidden_columns(Draft& draft) {
  const std::size_t problems = draft.connector.findings().problems.size();
  const std::vector<std::string> include = take_regexes(draft.connector, "column.include.list");
  const bool has_lost_list = include.empty() && draft.connector.findings().problems.size() > problems;
  std::vector<std::string> exclude = take_exclusions(draft.connector, "column.exclude.list");
  if (has_lost_list) exclude = {".*"};  // An empty list would send every column.
  const std::vector<ImportedMask> masks = take_masks(draft.connector);
  draft.includes_columns = !include.empty();
  if (include.empty() && exclude.empty() && masks.empty()) return;
  Yaml& rule = draft.yaml["tables"]["rules"].append();
  rule["match"].set("*");
  rule["include_columns"].set_list(caseless_patterns(include));
  rule["exclude_columns"].set_list(caseless_patterns(exclude));
  write_masks(draft, masks, rule["mask"]);
  draft.note("Debezium leaves an excluded or masked column readable in a key, and tailrace does not");
}

void map_key_columns(Draft& draft) {
  const PropertyReader& connector = draft.connector;
  const std::string name = "message.key.columns";
  const std::string value = connector.take(name, "");
  std::map<std::string, std::vector<std::string>> keys;
  const auto has_wildcard = [](const std::string& column) {
    return column.find_first_of(R"(\.*+?|()[]{}^$)") != std::string::npos;
  };
  for (const std::string& entry : split_list(value, ';')) {
    const std::size_t colon = entry.find(':');
    const std::vector<std::string> columns = split_list(entry.substr(colon + 1));
    if (colon == std::string::npos || colon == 0 || columns.empty() ||
        std::ranges::any_of(columns, has_wildcard)) {
      connector.refuse(name, "has the entry " + entry,
                       "write table:column,column with each column spelt out");
    } else if (const auto table = translate_regex(connector, name, entry.substr(0, colon))) {
      std::vector<std::string>& key = keys[*table];
      for (const std::string& column : columns) {
        if (std::ranges::count(key, column) == 0) key.push_back(column);
      }
    }
  }
  for (const auto& [table, columns] : keys) {
    Yaml& rule = draft.yaml["tables"]["rules"].append();
    rule["match"].set(caseless_patterns({table}).front());
    rule["key"].set_list(columns);
    draft.note(name +
               ": a table must match one entry at most, and have all of its columns, in the same case");
  }
}

}  // namespace

void map_columns(Draft& draft) {
  map_hidden_columns(draft);
  map_key_columns(draft);
  draft.skips_unchanged = draft.connector.flag("skip.messages.without.change", false);
  if (!draft.skips_unchanged) return;
  Yaml& rule = draft.yaml["tables"]["rules"].append();
  rule["match"].set("*");
  rule["skip_unchanged"].set("if-possible");
}

}  // namespace tailrace::importing
