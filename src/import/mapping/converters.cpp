#include <fmt/core.h>
#include <re2/re2.h>

#include "base/text.h"
#include "import/mapping/draft.h"

namespace tailrace::importing {
namespace {

// The converter's properties. Connect reads them all from the connector if that names the converter's class,
// and otherwise all from the worker.
PropertyReader converter_of(const Draft& draft, const std::string& side) {
  const std::string name = side + ".converter";
  if (draft.connector.has(name)) return draft.connector.under(name);
  if (!draft.connector.under(name + '.').names().empty())
    draft.note(fmt::format("{0}.* is ignored, as Connect ignores it in a connector with no {0}", name));
  draft.connector.under(name).drop_all();
  if (!draft.worker.has(name)) {
    draft.note(
        fmt::format("{} is assumed to be JsonConverter with schemas{}", name,
                    draft.has_worker ? "" : "; if the worker sets it, give its properties with --worker"));
  }
  return draft.worker.under(name);
}

EncodingType take_json(const Draft& draft, const PropertyReader& options) {
  if (options.flag("replace.null.with.default", true))
    draft.note("a NULL stays null, where Connect's converters write the column's default if it has one");
  // decimal.format applies only to precise decimals.
  const std::string decimals = draft.connector.peek("decimal.handling.mode").value_or("precise");
  if (decimals == "string" || decimals == "double") options.drop({"decimal.format"});
  options.expect("decimal.format", "BASE64");
  // Examples often leave the registry's address beside JsonConverter, which does not read it.
  options.drop({"schemas.cache.size", "schema.registry.url"});
  return options.flag("schemas.enable", true) ? EncodingType::json_with_schema : EncodingType::json;
}

void take_registry_url(const Draft& draft, const PropertyReader& options, Yaml& registry) {
  const std::vector<std::string> urls = split_list(options.take_raw("schema.registry.url").value_or(""));
  if (urls.size() > 1) draft.note("of the schema registry's addresses, only the first is used");
  const bool has_login =
      std::ranges::any_of(urls, [](const std::string& url) { return url.find('@') != std::string::npos; });
  static const re2::RE2 parts(R"((https?://)(?:.*@)?([\w.:/\[\]-]+))");
  std::string scheme;
  std::string place;
  // With a login in a list, the first piece may be part of a password that holds a comma, so it is not
  // copied.
  if (!urls.empty() && (urls.size() == 1 || !has_login) &&
      re2::RE2::FullMatch(urls.front(), parts, &scheme, &place)) {
    registry["url"].set(scheme + place);
  } else {
    draft.ask_for(registry["url"], "REGISTRY_URL", "the schema registry's address, with no login in it");
  }

  const auto either = [&](const std::string& name) {
    const std::optional<std::string> prefixed = options.take_raw("schema.registry." + name);
    return options.take_raw(name).value_or(prefixed.value_or(""));
  };
  const std::string source = either("basic.auth.credentials.source");
  either("basic.auth.user.info");
  if (!has_login && source != "USER_INFO" && source != "SASL_INHERIT") return;
  draft.ask_for(registry["user"], "REGISTRY_USER", "the user of the schema registry");
  draft.ask_for(registry["password"], "REGISTRY_PASSWORD", "that user's password");
}

Yaml take_registry(const Draft& draft, const PropertyReader& options, const std::string& side) {
  Yaml registry;
  const bool is_secure = !options.peek("schema.registry.url").value_or("").starts_with("http://");
  take_registry_url(draft, options, registry);
  const PropertyReader ssl = options.under("schema.registry.ssl.");
  if (!is_secure) ssl.drop_all();
  Yaml& tls = registry["tls"];
  map_java_stores(draft, ssl, ".location", {tls["ca"], tls["cert"], tls["key"], "REGISTRY"});

  const std::string naming = side + ".subject.name.strategy";
  const std::string strategy = simple_name(options.take(naming, "TopicNameStrategy"));
  if (strategy == "RecordNameStrategy" || strategy == "TopicRecordNameStrategy") {
    registry["subjects"].set(strategy == "RecordNameStrategy" ? "record" : "topic-record");
  } else if (strategy != "TopicNameStrategy") {
    options.refuse(naming, "is not one of Confluent's three", "register the schemas under their subjects");
  }
  if (!options.flag("auto.register.schemas", true)) registry["auto_register"].set("false");
  options.expect("use.latest.version", "false");
  options.expect("connect.meta.data", "true");
  options.expect("enhanced.avro.schema.support", "false");
  options.expect("scrub.invalid.names", "false");
  if (!options.flag("ignore.default.for.nullables", false))
    draft.note("a NULL stays null, where Connect's converters write the column's default if it has one");
  options.drop({"key.subject.name.strategy", "value.subject.name.strategy", "schemas.enable",
                "schemas.cache.config", "max.schemas.per.subject", "latest.compatibility.strict"});
  return registry;
}

EncodingType take_converter(const Draft& draft, const std::string& side, Yaml& registry) {
  const PropertyReader converter = converter_of(draft, side);
  const PropertyReader options = converter.under(".");
  const std::string type = converter.take("", "JsonConverter");
  const std::string name = type.starts_with("org.apache.kafka.") ? simple_name(type) : type;
  EncodingType encoding = EncodingType::json;
  if (name == "JsonConverter") {
    encoding = take_json(draft, options);
  } else if (name == "io.confluent.connect.avro.AvroConverter" || name == "AvroConverter") {
    encoding = EncodingType::avro;
    registry = take_registry(draft, options, side);
  } else if (name == "StringConverter") {
    encoding = EncodingType::string;
    options.expect("encoding", "UTF-8");
    options.drop({"schemas.enable", "schema.registry.url"});
  } else {
    converter.refuse("", "is " + type,
                     "tailrace writes as JsonConverter, StringConverter and Confluent's AvroConverter");
    options.drop_all();
  }
  options.refuse_rest();
  return encoding;
}

// The default of source.snapshot is "false", which a converter writes in place of null unless it is told not
// to.
bool writes_defaults(const Draft& draft) {
  const PropertyReader options =
      (draft.connector.has("value.converter") ? draft.connector : draft.worker).under("value.converter.");
  const auto says = [&](const char* name, std::string_view word) {
    return lower_case(options.peek(name).value_or("")) == word;
  };
  return !says("ignore.default.for.nullables", "true") && !says("replace.null.with.default", "false");
}

void write_encoding(Yaml& section, EncodingType encoding) {
  if (encoding == EncodingType::avro || encoding == EncodingType::string) {
    section["encoding"].set(encoding == EncodingType::avro ? "avro" : "string");
    return;
  }
  section["encoding"].set("json");
  section["schemas"].set(encoding == EncodingType::json_with_schema ? "true" : "false");
}

}  // namespace

void map_converters(Draft& draft) {
  const bool snapshot_false = writes_defaults(draft);
  Yaml of_keys;
  Yaml of_values;
  draft.key_encoding = take_converter(draft, "key", of_keys);
  draft.value_encoding = take_converter(draft, "value", of_values);
  Yaml& format = draft.yaml["format"];
  format["type"].set("debezium");
  write_encoding(format, draft.value_encoding);
  if (snapshot_false) format["snapshot_false"].set("true");
  if (draft.key_encoding != draft.value_encoding) write_encoding(format["key"], draft.key_encoding);
  if (!of_keys.is_empty() && !of_values.is_empty() && of_keys.text() != of_values.text()) {
    draft.connector.refuse("key.converter", "and value.converter differ in their registry or their subjects",
                           "tailrace has one setting for both, and takes that of values");
  }
  format["registry"].take_entries(of_values.is_empty() ? of_keys : of_values);

  const PropertyReader headers =
      (draft.connector.has("header.converter") ? draft.connector : draft.worker).under("header.converter");
  if (simple_name(headers.take("", "SimpleHeaderConverter")) != "SimpleHeaderConverter")
    headers.refuse("", "changes how headers are written",
                   "tailrace writes them as SimpleHeaderConverter does");
  draft.connector.under("header.converter").drop_all();
}

}  // namespace tailrace::importing
