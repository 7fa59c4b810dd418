#include <fmt/core.h>
#include <re2/re2.h>

#include <set>

#include "base/text.h"
#include "import/connect/java_regex.h"
#include "import/connect/variables.h"
#include "import/mapping/draft.h"

// Debezium captures a table that passes both the list of schemas (on MySQL, of databases) and that of tables.
// tailrace has one pair of lists for both.
namespace tailrace::importing {
namespace {

using Regexes = std::vector<std::string>;

std::string tables_of(const std::string& schema) {
  return fmt::format(fmt::runtime(alternatives_of(schema).size() > 1 ? R"((?:{})\..*)" : R"({}\..*)"),
                     schema);
}

// The schema that a table expression starts with, if it names one literally. `shop.*` names none, since its
// dot matches any character.
std::optional<std::string> schema_spelt_in(const std::string& table) {
  static const re2::RE2 spelt(R"(\^?([\w-]+)(?:\\\.|\.[\w(]).*)");
  std::string schema;
  if (alternatives_of(table).size() > 1 || !re2::RE2::FullMatch(table, spelt, &schema)) return std::nullopt;
  return schema;
}

// Expressions for all tables outside these schemas. RE2 has no negation, so there is one for each prefix
// after which a name can differ from all of `names`.
Regexes tables_outside(const std::set<std::string>& names) {
  std::map<std::string, std::set<char>> next;
  for (const std::string& name : names) {
    for (std::size_t size = 0; size < name.size(); ++size) next[name.substr(0, size)].insert(name[size]);
    next[name];
  }
  Regexes ways;
  for (const auto& [start, letters] : next) {
    // A hyphen sorts first, and at the start of a class it does not make a range.
    const std::string listed(letters.begin(), letters.end());
    ways.push_back(fmt::format("{}[^{}{}", start, listed, names.contains(start) ? R"(.].*)" : "].*"));
  }
  return ways;
}

void narrow_to_schemas(const PropertyReader& connector, const std::string& property, const Regexes& schemas,
                       Regexes& include, Regexes& exclude) {
  if (std::ranges::count(schemas, ".*") > 0) return;
  if (const std::vector<std::string> variables = variables_in(join(schemas, " ")); !variables.empty()) {
    static const re2::RE2 of_any_schema(R"(^\^?(\(\?:|\()?(\.|\[|\\[wS]))");
    if (std::ranges::any_of(include, [&](const std::string& table) {
          return re2::RE2::PartialMatch(table, of_any_schema);
        })) {
      connector.refuse(property, "holds a variable, and without it table.include.list would select more",
                       "begin each entry of table.include.list with that variable");
    } else if (std::ranges::any_of(include, [&](const std::string& table) {
                 return std::ranges::count(variables, schema_spelt_in(table).value_or("")) == 0;
               })) {
      connector.findings().action(fmt::format(
          "{} is left out, since it holds a variable: see that tables.include selects nothing outside it",
          property));
    }
    return;
  }
  const auto known_schema = [](const std::string& table) {
    const std::optional<std::string> schema = schema_spelt_in(table);
    return schema && variables_in(*schema).empty() ? schema : std::nullopt;
  };
  const re2::RE2 any("(?i)" + join(schemas, "|"), re2::RE2::Quiet);
  std::erase_if(include, [&](const std::string& table) {
    const std::optional<std::string> schema = known_schema(table);
    return schema && !re2::RE2::FullMatch(*schema, any);
  });
  if (include.empty())
    connector.refuse("table.include.list", "has no table that " + property + " allows",
                     "correct one of the two");
  if (std::ranges::all_of(include, [&](const std::string& table) { return known_schema(table).has_value(); }))
    return;

  static const re2::RE2 plain(R"([\w-]{1,64})");
  std::set<std::string> names;
  for (const std::string& schema : schemas) {
    if (!re2::RE2::FullMatch(schema, plain)) {
      connector.refuse(property, "and table.include.list both have wildcards, and cannot be made one list",
                       "say it all in table.include.list");
      return;
    }
    names.insert(lower_case(schema));
  }
  exclude.push_back(join(tables_outside(names), "|"));
  connector.findings().note("the long pattern under tables.exclude matches whatever is outside " + property);
}

// Debezium too would match nothing with these, so the file is probably not what it runs with.
void report_idle_entries(const PropertyReader& connector) {
  static const re2::RE2 list(R"((database|schema|table|column)\.(in|ex)clude\.list)");
  static const re2::RE2 stray(R"(^["'“‘]|["'”’]$|\s#)");
  static const re2::RE2 bare(R"([\w-]+)");
  for (const std::string& name : connector.names()) {
    if (!re2::RE2::FullMatch(name, list)) continue;
    const bool needs_dot = name.starts_with("table.") || name.starts_with("column.");
    for (const std::string& entry : split_list(connector.peek(name).value_or(""))) {
      const bool lacks_dot = needs_dot && re2::RE2::FullMatch(entry, bare) && variables_in(entry).empty();
      if (!lacks_dot && !re2::RE2::PartialMatch(entry, stray)) continue;
      connector.findings().action(fmt::format(
          "{} has {}, which matches nothing in Debezium, since {}: correct it", name, entry,
          lacks_dot ? "it is not a whole name with its dots" : "quotes and comments are part of a value"));
    }
  }
}

}  // namespace

void map_tables(Draft& draft) {
  const PropertyReader& connector = draft.connector;
  report_idle_entries(connector);
  const std::string level = draft.is_postgres() ? "schema" : "database";
  for (const std::string& list : {level, std::string("table"), std::string("column")}) {
    if (!connector.has(list + ".include.list") || !connector.has(list + ".exclude.list")) continue;
    connector.refuse(list + ".exclude.list", "stands beside an include list, which Debezium refuses",
                     "keep one");
  }
  const bool includes_some = connector.has(level + ".include.list") || connector.has("table.include.list");
  const bool names_tables = connector.has("table.include.list");
  const Regexes schemas = take_regexes(connector, level + ".include.list", Anchors::drop);
  Regexes include = take_regexes(connector, "table.include.list");
  Regexes exclude = take_exclusions(connector, "table.exclude.list");
  for (const std::string& schema : take_exclusions(connector, level + ".exclude.list", Anchors::drop))
    exclude.push_back(tables_of(schema));

  if (!names_tables) {
    for (const std::string& schema : schemas) include.push_back(tables_of(schema));
  } else if (!schemas.empty() && !include.empty()) {
    narrow_to_schemas(connector, level + ".include.list", schemas, include, exclude);
  }
  // An empty list would select every table.
  if (includes_some && include.empty()) exclude = {".*"};

  Yaml& tables = draft.yaml["tables"];
  tables["include"].set_list(caseless_patterns(include));
  tables["exclude"].set_list(caseless_patterns(exclude));
  tables["truncate"];                        // Before the rules.
  tables["on_schema_change"].set("ignore");  // Debezium sends nothing after a migration.
  if (names_tables) draft.included_tables = caseless_patterns(include);
  connector.expect("table.ignore.builtin", "true");
}

}  // namespace tailrace::importing
