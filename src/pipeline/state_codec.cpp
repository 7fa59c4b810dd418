#include "pipeline/state_codec.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tailrace {
namespace {

using Json = nlohmann::json;

constexpr int state_version = 1;
constexpr int state_depth_max = 16;

template <typename Read>
auto decode_document(std::string_view text, std::string_view what, Read read) {
  const auto damaged = [&](std::string_view why) {
    return Failure(fmt::format("the stored {} is damaged: {}", what, why),
                   "restore it, or remove the pipeline's state and slot to start again with a snapshot");
  };
  try {
    const Json document = Json::parse(text, [&](int depth, Json::parse_event_t, Json&) {
      if (depth > state_depth_max) throw damaged("it is nested too deeply");
      return true;
    });
    const auto version = document.at("version").get<std::int64_t>();
    if (version < 1) throw damaged("its version is not valid");
    if (version > state_version) {
      throw Failure(fmt::format("the stored {} has version {}, and this release reads up to version {}", what,
                                version, state_version),
                    "run the newer release of tailrace that wrote it");
    }
    return read(document);
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  }
}

const Json& array_at(const Json& object, const char* name) {
  const Json& value = object.at(name);
  std::ignore = value.get_ref<const Json::array_t&>();  // Throws for another type, which would iterate too.
  return value;
}

Json encode_progress(const SnapshotProgress& progress) {
  Json ranges = Json::array();
  for (const KeyRange& range : progress.ranges) {
    ranges.push_back({{"after", range.after}, {"through", range.through}});
  }
  return {{"ranges", std::move(ranges)},
          {"key_order", progress.key_order},
          {"rows_read", progress.rows_read},
          {"rows_estimated", progress.rows_estimated}};
}

SnapshotProgress decode_progress(const Json& json) {
  SnapshotProgress progress;
  for (const Json& range : array_at(json, "ranges")) {
    progress.ranges.push_back({range.at("after").get<KeyCursor>(), range.at("through").get<KeyCursor>()});
  }
  json.at("key_order").get_to(progress.key_order);
  json.at("rows_read").get_to(progress.rows_read);
  json.at("rows_estimated").get_to(progress.rows_estimated);
  return progress;
}

std::string dump_state(const Json& json) {
  try {
    return json.dump();
  } catch (const Json::type_error&) {
    throw Failure("the name of a captured table or of a key column is not valid UTF-8",
                  "rename it, or list the table under tables.exclude");
  }
}

}  // namespace

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  Json json{{"version", state_version},
            {"instance", checkpoint.instance},
            {"written_at_ms", checkpoint.written_at_ms},
            {"position", checkpoint.position ? Json(checkpoint.position->text) : Json()},
            {"source_time_us", checkpoint.source_time_us},
            {"snapshot_only", checkpoint.snapshot_only},
            {"source", checkpoint.source}};
  if (checkpoint.split) {
    json["split"] = {{"transaction", checkpoint.split->id},
                     {"changes_taken", checkpoint.split->changes_taken}};
  }
  return dump_state(json);
}

Checkpoint decode_checkpoint(std::string_view json) {
  return decode_document(json, "checkpoint", [](const Json& document) {
    Checkpoint checkpoint;
    document.at("instance").get_to(checkpoint.instance);
    document.at("written_at_ms").get_to(checkpoint.written_at_ms);
    if (const Json& position = document.at("position"); !position.is_null()) {
      checkpoint.position = Position{position.get<std::string>()};
    }
    if (const auto split = document.find("split"); split != document.end()) {
      checkpoint.split = SplitTransaction{split->at("transaction").get<std::string>(),
                                          split->at("changes_taken").get<std::uint64_t>()};
    }
    document.at("source_time_us").get_to(checkpoint.source_time_us);
    document.at("snapshot_only").get_to(checkpoint.snapshot_only);
    document.at("source").get_to(checkpoint.source);
    return checkpoint;
  });
}

std::string encode_tables(const TableStates& tables) {
  Json list = Json::array();
  for (const auto& [name, table] : tables) {
    Json json{{"schema", name.schema},
              {"table", name.table},
              {"id", table.id},
              {"key", table.key},
              {"key_signature", table.key_signature}};
    if (table.snapshot) json["snapshot"] = encode_progress(*table.snapshot);
    list.push_back(std::move(json));
  }
  return dump_state({{"version", state_version}, {"tables", std::move(list)}});
}

TableStates decode_tables(std::string_view json) {
  return decode_document(json, "table list", [](const Json& document) {
    TableStates tables;
    for (const Json& entry : array_at(document, "tables")) {
      TableState& table =
          tables[{entry.at("schema").get<std::string>(), entry.at("table").get<std::string>()}];
      entry.at("id").get_to(table.id);
      entry.at("key").get_to(table.key);
      entry.at("key_signature").get_to(table.key_signature);
      if (const auto snapshot = entry.find("snapshot"); snapshot != entry.end()) {
        table.snapshot = decode_progress(*snapshot);
      }
    }
    return tables;
  });
}

}  // namespace tailrace
