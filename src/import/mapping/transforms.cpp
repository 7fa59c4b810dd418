#include <fmt/core.h>
#include <re2/re2.h>

#include "import/connect/java_regex.h"
#include "import/mapping/draft.h"

// Connect runs transforms in the order given. tailrace's order is fixed: the outbox, the routes, the format.
namespace tailrace::importing {
namespace {

struct Transform {
  PropertyReader options;
  std::string type;
  std::string topics;  // What its predicate matches, in RE2's syntax. Empty if it has none.
  bool negated = false;
  bool is_usable = true;

  void refuse_predicate() const {
    options.refuse("predicate", "limits the transform in a way that tailrace cannot",
                   "see docs/migration.md");
  }
};

bool matches_anything(const std::string& regex) {
  return re2::RE2::FullMatch(regex, R"(\^?(\.[*+]|\(\.[*+]\))\$?)");
}

Transform read_transform(const Draft& draft, const std::string& alias) {
  Transform transform{draft.connector.under("transforms." + alias + '.')};
  const std::string type = transform.options.take("type", "");
  const bool is_known = type.starts_with("io.debezium.transforms.") || type.starts_with("org.apache.kafka.");
  transform.type = is_known ? simple_name(type) : type;
  transform.negated = transform.options.flag("negate", false);
  const std::optional<std::string> name = transform.options.take("predicate");
  if (!name) return transform;

  // Several transforms may share a predicate, so its properties are read and not taken.
  const PropertyReader predicate = draft.connector.under("predicates." + *name + '.');
  const std::optional<std::string> pattern = predicate.peek("pattern");
  if (simple_name(predicate.peek("type").value_or("")) != "TopicNameMatches" || !pattern) {
    transform.options.refuse("predicate", "is not a TopicNameMatches with a pattern",
                             "tailrace can follow no other");
  } else {
    transform.topics = translate_regex(predicate, "pattern", *pattern).value_or("");
  }
  transform.is_usable = !transform.topics.empty();
  if (matches_anything(transform.topics) && !transform.negated) transform.topics.clear();
  return transform;
}

// Adds a route from the properties named `from` and `to`. Returns null if the transform cannot be mapped.
Yaml* add_route(Draft& draft, const Transform& transform, const std::string& from, const std::string& to) {
  const PropertyReader& options = transform.options;
  const std::optional<std::string> java = options.take(from);
  const std::optional<std::string> replacement = options.take(to);
  if (!java || !replacement) {
    options.refuse(java ? to : from, "is missing", "add it");
    return nullptr;
  }
  std::optional<std::string> regex = translate_regex(options, from, *java);
  std::optional<Rewrite> rewrite =
      regex ? translate_rewrite(options, to, *regex, *replacement) : std::nullopt;
  if (!rewrite) return nullptr;
  if (!transform.topics.empty() && (transform.negated || transform.topics != *regex)) {
    if (transform.negated || !matches_anything(*regex)) {
      transform.refuse_predicate();
      return nullptr;
    }
    rewrite->from = '(' + transform.topics + ')';
  }
  Yaml& route = draft.yaml["topics"]["routes"].append();
  route["from"].set(between_slashes(rewrite->from));
  route["to"].set(rewrite->to);
  return &route;
}

void map_logical_router(Draft& draft, const Transform& transform) {
  const PropertyReader& options = transform.options;
  const bool is_unique = options.flag("key.enforce.uniqueness", true);
  const std::string field = options.take("key.field.name", transform.type == "ByLogicalTableRouter"
                                                               ? "__dbz__physicalTableIdentifier"
                                                               : "__dbz__sourceIdentifier");
  const std::optional<std::string> java = options.take("key.field.regex");
  const std::string replacement = options.take("key.field.replacement", "");
  const std::string names =
      options.choice("schema.name.adjustment.mode", draft.is_release_1 ? "avro" : "none",
                     {{"none", "as-is"}, {"avro", "avro"}, {"avro_unicode", "avro-unicode"}});
  options.drop({"logical.table.cache.size", "logical.destination.cache.size"});
  Yaml* const route = add_route(draft, transform, "topic.regex", "topic.replacement");
  if (!route) return;

  (*route)["rename_schemas"].set("true");
  if (names != draft.schema_names && draft.writes_schemas())
    draft.note(
        "the schemas of routed topics are named by format.schema_names, and not by the router's own mode");
  if (draft.is_flat && Draft::has_schema(draft.value_encoding)) {
    options.refuse("type",
                   "comes after ExtractNewRecordState, so it renames the key's schema but not the value's",
                   "tailrace renames both, as when the router comes first");
  }
  if (!is_unique) return;
  (*route)["key_field"].set(field);
  const auto regex = java ? translate_regex(options, "key.field.regex", *java) : std::nullopt;
  const auto rewrite =
      regex ? translate_rewrite(options, "key.field.replacement", *regex, replacement) : std::nullopt;
  if (!rewrite) return;
  (*route)["key_from"].set(between_slashes(rewrite->from));
  (*route)["key_to"].set(rewrite->to);
}

// Whether the transform's predicate matches the topics of all tables, except perhaps an outbox.
bool covers_tables(const Draft& draft, const Transform& transform, const std::vector<Transform>& all) {
  if (transform.topics.empty()) return true;
  if (transform.negated) {
    return std::ranges::any_of(all, [&](const Transform& other) {
      return other.type == "EventRouter" && !other.negated && other.topics == transform.topics;
    });
  }
  std::string topics = transform.topics;
  std::erase_if(topics, [](char c) { return c == '\\' || c == '^' || c == '$' || c == '(' || c == ')'; });
  const bool is_routed = std::ranges::any_of(
      all.data(), &transform, [](const Transform& earlier) { return earlier.type.ends_with("Router"); });
  return !is_routed &&
         (topics == draft.name + ".*" || topics == draft.name + "..*" || topics == draft.name + "..*..*");
}

void map_event_router(Draft& draft, const Transform& transform, const std::vector<Transform>& all) {
  const bool follows_others = std::ranges::any_of(all.data(), &transform, [](const Transform& earlier) {
    return earlier.type == "ExtractNewRecordState"
               ? !earlier.negated
               : earlier.type.ends_with("Router") && earlier.type != "EventRouter";
  });
  if (follows_others) {
    transform.options.refuse("type", "comes after a router or ExtractNewRecordState",
                             "tailrace applies the outbox first, and routes to its topics too");
  }
  if (transform.negated && !transform.topics.empty()) {
    transform.refuse_predicate();
    transform.options.drop_all();
    return;
  }
  map_outbox(draft, transform.options, transform.topics);
}

void map_transform(Draft& draft, const Transform& transform, const std::vector<Transform>& all) {
  if (!transform.is_usable) {
    transform.options.drop_all();
  } else if (transform.type == "RegexRouter") {
    add_route(draft, transform, "regex", "replacement");
  } else if (transform.type == "ByLogicalTableRouter" || transform.type == "ToLogicalTopicRouter") {
    map_logical_router(draft, transform);
  } else if (transform.type == "EventRouter") {
    map_event_router(draft, transform, all);
  } else if (transform.type == "ExtractNewRecordState" && !draft.is_flat) {
    if (!covers_tables(draft, transform, all)) transform.refuse_predicate();
    map_flat(draft, transform.options);
  } else {
    transform.options.refuse(
        "type", transform.type.empty() ? "is missing" : "is " + transform.type + ", which is left out",
        "see whether tables.rules or topics.routes can do its work");
    transform.options.drop_all();
  }
}

}  // namespace

void map_transforms(Draft& draft) {
  constexpr std::size_t transforms_max = 256;
  const std::vector<std::string> aliases = split_list(draft.connector.take("transforms", ""));
  std::vector<Transform> all;
  if (aliases.size() > transforms_max) {
    draft.connector.refuse("transforms", fmt::format("has more than {} entries", transforms_max),
                           "shorten it");
  } else {
    for (const std::string& alias : aliases) all.push_back(read_transform(draft, alias));
  }
  for (const Transform& transform : all) map_transform(draft, transform, all);
  for (const Transform& transform : all) transform.options.refuse_rest();

  const PropertyReader unlisted = draft.connector.under("transforms.");
  if (!unlisted.names().empty())
    draft.note("a transform that `transforms` does not list is ignored, as Connect ignores it");
  unlisted.drop_all();
  draft.connector.drop({"predicates"});
  draft.connector.under("predicates.").drop_all();
}

}  // namespace tailrace::importing
