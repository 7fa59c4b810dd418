#include "state/memory_codec.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "state/stored_json.h"

namespace tailrace {
namespace {

nlohmann::json named_after(const TableName& name) {
  return {{"schema", name.schema}, {"table", name.table}};
}

TableName name_in(const nlohmann::json& json) {
  return {json.at("schema"), json.at("table")};
}

nlohmann::json::array_t list_in(const nlohmann::json& object, const char* name) {
  return object.value(name, nlohmann::json::array_t());
}

template <typename Integer>
Integer integer_in(const nlohmann::json& object, const char* name) {
  const std::int64_t value = signed_at(object, name);
  if (!std::in_range<Integer>(value)) reject_stored_json(std::string("its ") + name + " is out of range");
  return static_cast<Integer>(value);
}

nlohmann::json encode_column(const ColumnId& column) {
  return {{"name", column.name}, {"number", column.number}};
}

ColumnId decode_column(const nlohmann::json& json) {
  return {json.at("name"), integer_in<int>(json, "number")};
}

nlohmann::json encode_hidden(const TableName& name, const HiddenTable& table) {
  nlohmann::json json = named_after(name);
  json.update({{"id", table.id},
               {"lasting", table.lasting},
               {"order_explained", table.order_explained},
               {"scrubbed", table.scrubbed}});
  if (table.exposed_until_ms != 0) json["exposed_until_ms"] = table.exposed_until_ms;
  if (!table.patterns.empty()) json["patterns"] = table.patterns;
  for (const ColumnId& column : table.columns) json["columns"].push_back(encode_column(column));
  for (const TableName& former : table.former_names) json["former_names"].push_back(named_after(former));
  for (const FollowedColumn& followed : table.followed) {
    nlohmann::json& each = json["followed"].emplace_back(encode_column(followed.column));
    each.update({{"origin_table", named_after(followed.origin_table)},
                 {"origin", followed.origin},
                 {"certain", followed.is_certain}});
  }
  return json;
}

HiddenTable decode_hidden(const nlohmann::json& json) {
  HiddenTable table{.id = json.at("id"), .order_explained = json.at("order_explained")};
  json.at("lasting").get_to(table.lasting);
  json.at("scrubbed").get_to(table.scrubbed);
  if (json.contains("exposed_until_ms")) table.exposed_until_ms = signed_at(json, "exposed_until_ms");
  for (const nlohmann::json& pattern : list_in(json, "patterns")) table.patterns.push_back(pattern);
  for (const nlohmann::json& column : list_in(json, "columns"))
    table.columns.push_back(decode_column(column));
  for (const nlohmann::json& former : list_in(json, "former_names"))
    table.former_names.push_back(name_in(former));
  for (const nlohmann::json& each : list_in(json, "followed"))
    table.followed.push_back(
        {decode_column(each), name_in(each.at("origin_table")), each.at("origin"), each.at("certain")});
  return table;
}

void add_hashes(const nlohmann::json& json, std::vector<std::uint64_t>& hashes) {
  for (const nlohmann::json& hash : list_in(json, "hashes")) {
    if (!hash.is_number_unsigned()) reject_stored_json("the hash of a row is no whole number");
    hashes.push_back(hash);
  }
}

template <typename Map>
void insert_once(Map& map, typename Map::key_type key, typename Map::mapped_type value) {
  if (!map.emplace(std::move(key), std::move(value)).second) reject_stored_json("it lists an entry twice");
}

}  // namespace

void encode_memory(const State& state, nlohmann::json& document) {
  for (const auto& [name, rows] : state.outbox_rows())
    document["outbox_rows"].emplace_back(named_after(name))["hashes"] = rows;
  for (const auto& [name, table] : state.hidden()) document["hidden"].push_back(encode_hidden(name, table));
  for (const auto& [name, form] : state.key_pins().forms) {
    nlohmann::json& json = document["key_forms"].emplace_back(named_after(name));
    json.update({{"signature", form.signature}, {"columns", form.columns}});
    if (!form.former.empty()) json["former"] = form.former;
  }
  for (const auto& [schema, id] : state.key_pins().registry_ids)
    document["key_ids"].push_back({{"schema", schema}, {"id", id}});
  for (const auto& [topic, count] : state.key_pins().partitions)
    document["partitions"].push_back({{"topic", topic}, {"count", count}});
  for (const auto& [topic, chosen] : state.key_pins().chosen_topics)
    document["chosen_topics"]
        .emplace_back(named_after(chosen.table))
        .update({{"topic", topic}, {"id", chosen.id}});
}

void decode_memory(const nlohmann::json& document, State& state) {
  for (const nlohmann::json& json : list_in(document, "hidden"))
    insert_once(state.edit_hidden(), name_in(json), decode_hidden(json));
  for (const nlohmann::json& json : list_in(document, "outbox_rows"))
    add_hashes(json, state.edit_outbox_rows()[name_in(json)]);
  KeyPins& pins = state.edit_key_pins();
  for (const nlohmann::json& json : list_in(document, "key_forms"))
    insert_once(pins.forms, name_in(json),
                {json.at("signature"), json.at("columns"),
                 json.value("former", std::map<std::string, std::string>())});
  for (const nlohmann::json& json : list_in(document, "key_ids"))
    insert_once(pins.registry_ids, json.at("schema").get<std::string>(),
                integer_in<std::uint32_t>(json, "id"));
  for (const nlohmann::json& json : list_in(document, "partitions")) {
    const int count = integer_in<int>(json, "count");
    if (count < 1) reject_stored_json("a topic has no partition");
    insert_once(pins.partitions, json.at("topic").get<std::string>(), count);
  }
  for (const nlohmann::json& json : list_in(document, "chosen_topics"))
    insert_once(pins.chosen_topics, json.at("topic").get<std::string>(), {name_in(json), json.at("id")});
}

}  // namespace tailrace
