#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "config/names.h"
#include "import/connect/java_regex.h"
#include "import/mapping/draft.h"

// Maps Debezium's EventRouter transform to an outbox rule.
namespace tailrace::importing {
namespace {

// Turns an expression for topics, which are prefix.schema.table, into one for schema.table.
std::optional<std::string> as_table_regex(const std::string& topics, const std::string& prefix) {
  std::string start;
  for (const char c : prefix)
    start += config::is_slot_character(c) || (c >= 'A' && c <= 'Z') ? std::string(1, c)
                                                                    : R"(\\?)" + re2::RE2::QuoteMeta({&c, 1});
  std::string rest;
  // In `prefix.*`, the .* matches the schema too, so it is kept.
  if (re2::RE2::FullMatch(topics, R"(\^?)" + start + R"((\.\*.*))", &rest)) return rest;
  if (re2::RE2::FullMatch(topics, R"(\^?)" + start + R"(\\?\.([^*+?{].*))", &rest)) return rest;
  if (re2::RE2::PartialMatch(topics, start + R"(\\?\.)")) return std::nullopt;
  if (re2::RE2::FullMatch(topics, R"(\^?(?:\.[*+]|\(\.[*+]\))\\?\.([^*+?{].*))", &rest))
    return R"((?:.*\.)?)" + rest;
  if (re2::RE2::FullMatch(topics, R"(\^?(?:\.[*+]|\(\.[*+]\))(\w.*))", &rest)) return ".*" + rest;
  return std::nullopt;
}

std::vector<std::string> outbox_tables(const Draft& draft, const PropertyReader& transform,
                                       const std::string& topics) {
  if (topics.empty()) {
    if (!draft.included_tables.empty()) return draft.included_tables;
    transform.refuse("type", "is EventRouter, but nothing names the outbox table", "add table.include.list");
    return {};
  }
  std::vector<std::string> patterns;
  for (const std::string& alternative : alternatives_of(topics)) {
    const std::optional<std::string> regex = as_table_regex(alternative, draft.name);
    if (!regex) {
      transform.refuse("predicate", "does not tell which table is the outbox",
                       fmt::format(R"(write its pattern as {}\.schema\.table)", draft.name));
      return {};
    }
    patterns.push_back(between_slashes(*regex));
  }
  return patterns;
}

void map_placements(const PropertyReader& transform, Yaml& outbox) {
  const std::string name = "table.fields.additional.placement";
  for (const std::string& entry : split_list(transform.take(name, ""))) {
    const std::vector<std::string> parts = split_list(entry, ':');
    const std::string place = parts.size() == 2 || parts.size() == 3 ? lower_case(parts[1]) : "";
    if (place == "partition") {
      outbox["partition"].set(parts[0]);
    } else if (place == "header" || place == "envelope") {
      outbox[place == "header" ? "headers" : "fields"][parts[parts.size() == 3 ? 2 : 0]].set(parts[0]);
    } else {
      transform.refuse(name, "has the entry " + entry,
                       "write column:header, column:envelope or column:partition");
    }
  }
  const bool ignores = lower_case(transform.take("table.field.additional.missing", "error")) != "error";
  if (!transform.flag("table.fields.additional.error.on.missing", true) || ignores)
    transform.findings().note("every column under the outbox's headers and fields must exist");
}

void map_outbox_topic(const PropertyReader& transform, Yaml& outbox) {
  if (!transform.has("route.topic.regex") && !transform.has("route.topic.replacement")) return;
  const std::string java = transform.take("route.topic.regex", "(?<routedByValue>.*)");
  const std::string replacement = transform.take("route.topic.replacement", "outbox.event.${routedByValue}");
  const auto regex = translate_regex(transform, "route.topic.regex", java);
  const auto rewrite =
      regex ? translate_rewrite(transform, "route.topic.replacement", *regex, replacement) : std::nullopt;
  if (!rewrite) return;
  outbox["route"].set(between_slashes(rewrite->from));
  outbox["topic"].set(rewrite->to);
}

void map_payload(const Draft& draft, const PropertyReader& transform, Yaml& outbox) {
  if (transform.flag("route.tombstone.on.empty.payload", false)) outbox["tombstone_if_empty"].set("true");
  if (!transform.flag("table.expand.json.payload", false)) {
    transform.under("table.json.payload.").drop_all();
    return;
  }
  transform.expect("table.json.payload.null.behavior", "ignore");
  transform.expect("table.json.payload.empty.array.behavior", "ignore");
  if (draft.value_encoding == EncodingType::json) {
    outbox["expand_json"].set("true");
  } else {
    transform.refuse("table.expand.json.payload", "makes a schema for each payload",
                     "tailrace expands payloads only into JSON without schemas");
  }
}

}  // namespace

void map_outbox(Draft& draft, const PropertyReader& transform, const std::string& topics) {
  const std::vector<std::string> tables = outbox_tables(draft, transform, topics);
  if (tables.empty()) {
    transform.drop_all();
    return;
  }
  draft.has_outbox = true;
  Yaml& rule = draft.yaml["tables"]["rules"].append();
  rule["match"].set_list(tables);
  Yaml& outbox = rule["outbox"];
  outbox["id"].set(transform.take("table.field.event.id", "id"));
  outbox["key"].set(transform.take("table.field.event.key", "aggregateid"));
  outbox["payload"].set(transform.take("table.field.event.payload", "payload"));
  outbox["route_by"].set(transform.take("route.by.field", "aggregatetype"));
  if (const auto column = transform.take("table.field.event.timestamp")) outbox["timestamp"].set(*column);
  map_outbox_topic(transform, outbox);
  map_placements(transform, outbox);
  map_payload(draft, transform, outbox);

  const std::string old_update = transform.take("debezium.op.invalid.behavior", "warn");
  if (lower_case(transform.take("table.op.invalid.behavior", old_update)) == "fatal")
    outbox["on_update"].set("stop");
  if (transform.take("table.field.event.schema.version") && Draft::has_schema(draft.value_encoding)) {
    transform.refuse("table.field.event.schema.version", "takes the schema's version from each row",
                     "remove it if no consumer reads that");
  }
  if (!transform.under("tracing.").names().empty()) draft.note("the outbox's tracing is left out");
  transform.under("tracing.").drop_all();
  // Debezium accepts it, and reads it nowhere.
  transform.drop({"table.field.event.type"});
}

}  // namespace tailrace::importing
