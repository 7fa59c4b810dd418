#pragma once

#include <string>

#include "config/settings.h"
#include "import/connect/property_reader.h"
#include "import/output/yaml_tree.h"

// An import under way, and its steps in the order that they run. Each takes the properties that it maps.
namespace tailrace::importing {

struct Draft {
  Reader connector;
  Reader worker;
  bool has_worker = false;
  bool takes_over = false;
  Yaml yaml;

  // What earlier steps found, for later ones.
  SourceType source = SourceType::postgres;
  bool is_mariadb = false;
  bool is_release_1 = false;  // Some defaults changed with Debezium 2.
  std::string name;
  std::vector<std::string> included_tables;  // Patterns, if the connector names tables.
  EncodingType key_encoding = EncodingType::json;
  EncodingType value_encoding = EncodingType::json;
  bool tombstones = true;
  std::string schema_names;
  bool is_flat = false;
  bool has_outbox = false;

  bool is_postgres() const { return source == SourceType::postgres; }
  bool writes_schemas() const { return has_schema(key_encoding) || has_schema(value_encoding); }
  static bool has_schema(EncodingType encoding) {
    return encoding == EncodingType::json_with_schema || encoding == EncodingType::avro;
  }

  void note(std::string_view text) const { connector.findings().note(text); }
  // Leaves a value to the environment, and tells the user what to put there.
  void ask_for(Yaml& entry, const std::string& variable, const std::string& meaning) const {
    entry.set_variable(variable, variable.ends_with("_URL") ? "https://host" : "1");
    note("set " + variable + " to " + meaning);
  }
};

void rename_old_properties(Draft& draft, Properties& properties);
void map_source(Draft& draft);
void map_snapshot(Draft& draft);
void map_tables(Draft& draft);
void map_columns(Draft& draft);
void map_sink(Draft& draft);
void map_converters(Draft& draft);
void map_values(Draft& draft);
void map_topics(Draft& draft);
void map_transforms(Draft& draft);
void map_operations(Draft& draft);
void report_leftovers(Draft& draft);

// Parts of those steps.
void map_flat(Draft& draft, const Reader& transform);
// `topics` is the expression of its predicate, or empty.
void map_outbox(Draft& draft, const Reader& transform, const std::string& topics);

// Where the paths of PEM files go, and the start of the names of their variables.
struct PemEntries {
  Yaml& ca;
  Yaml& cert;
  Yaml& key;
  std::string variable;
};
// Java's trust store and key store, from the properties under `ssl`. Their paths end in `path_suffix`.
void map_java_stores(const Draft& draft, const Reader& ssl, const std::string& path_suffix,
                     const PemEntries& to);

}  // namespace tailrace::importing
