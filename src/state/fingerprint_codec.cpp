#include "state/fingerprint_codec.h"

#include <nlohmann/json.hpp>
#include <utility>
#include "state/stored_json.h"

namespace tailrace {
namespace {

// What is empty is left out, since there is an entry for every column of every table.
template <typename Value>
void put_unless_empty(nlohmann::json& json, const char* name, const Value& value) {
  if (value != Value()) json[name] = value;
}

template <typename Integer>
Integer fitting(const nlohmann::json& number) {
  if (!number.is_number_unsigned() || !std::in_range<Integer>(number.get<std::uint64_t>()))
    reject_stored_json("a number in a fingerprint is out of range");
  return number.get<Integer>();
}

int number_or_zero(const nlohmann::json& json, const char* name) {
  return json.contains(name) ? fitting<int>(json.at(name)) : 0;
}

}  // namespace

nlohmann::json encode_fingerprint(const Fingerprint& fingerprint) {
  nlohmann::json json{{"columns", nlohmann::json::array()}};
  for (const Fingerprint::Column& column : fingerprint.columns) {
    nlohmann::json& entry = json["columns"].emplace_back();
    entry["name"] = column.name;
    put_unless_empty(entry, "number", column.number);
    put_unless_empty(entry, "type", column.type);
    put_unless_empty(entry, "labels", column.labels);
    put_unless_empty(entry, "revision", column.revision);
    put_unless_empty(entry, "fills", column.fills_old_rows);
    put_unless_empty(entry, "hiding", column.hiding);
  }
  put_unless_empty(json, "last_number", fingerprint.last_number);
  put_unless_empty(json, "storage", fingerprint.storage);
  put_unless_empty(json, "revision", fingerprint.revision);
  put_unless_empty(json, "coverage", fingerprint.coverage);
  put_unless_empty(json, "memo", fingerprint.memo);
  put_unless_empty(json, "fields", fingerprint.fields);
  for (const auto& [field, column] : fingerprint.field_names)
    json["field_names"].push_back({{"field", field}, {"column", column}});
  put_unless_empty(json, "topics", fingerprint.topics);
  put_unless_empty(json, "format", fingerprint.format);
  put_unless_empty(json, "lost_columns", fingerprint.lost_columns);
  put_unless_empty(json, "filter", fingerprint.filter);
  put_unless_empty(json, "filter_columns", fingerprint.filter_columns);
  put_unless_empty(json, "skips_unchanged", fingerprint.skips_unchanged);
  put_unless_empty(json, "logged_columns", fingerprint.logged_columns);
  return json;
}

Fingerprint decode_fingerprint(const nlohmann::json& json) {
  Fingerprint fingerprint;
  for (const nlohmann::json& entry : json.at("columns").get_ref<const nlohmann::json::array_t&>()) {
    Fingerprint::Column& column = fingerprint.columns.emplace_back();
    entry.at("name").get_to(column.name);
    column.number = number_or_zero(entry, "number");
    column.type = entry.value("type", "");
    for (const nlohmann::json& label : entry.value("labels", nlohmann::json::array_t()))
      column.labels.push_back(fitting<std::uint32_t>(label));
    column.revision = entry.value("revision", "");
    column.fills_old_rows = entry.value("fills", false);
    column.hiding = entry.value("hiding", "");
  }
  fingerprint.last_number = number_or_zero(json, "last_number");
  fingerprint.storage = json.value("storage", "");
  fingerprint.revision = json.value("revision", "");
  fingerprint.coverage = json.value("coverage", "");
  fingerprint.memo = json.value("memo", "");
  fingerprint.fields = json.value("fields", "");
  for (const nlohmann::json& entry : json.value("field_names", nlohmann::json::array_t()))
    fingerprint.field_names.emplace(entry.at("field").get<std::string>(),
                                    entry.at("column").get<std::string>());
  fingerprint.topics = json.value("topics", "");
  fingerprint.format = json.value("format", "");
  fingerprint.lost_columns = json.value("lost_columns", std::vector<std::string>());
  fingerprint.filter = json.value("filter", "");
  fingerprint.filter_columns = json.value("filter_columns", std::vector<std::string>());
  fingerprint.skips_unchanged = json.value("skips_unchanged", false);
  fingerprint.logged_columns = json.value("logged_columns", std::vector<std::string>());
  return fingerprint;
}

}  // namespace tailrace
