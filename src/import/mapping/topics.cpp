#include <fmt/core.h>
#include <re2/re2.h>

#include "import/connect/java_regex.h"
#include "import/mapping/draft.h"

namespace tailrace::importing {
namespace {

Yaml& add_notice_topic(Draft& draft, const std::string& key, const std::string& topic) {
  draft.notice_topics[key] = topic;
  Yaml& section = draft.yaml["topics"][key];
  section["topic"].set(topic);
  return section;
}

// Maps topic.delimiter to a route, and returns it. A rule would not do, since the names of schemas must
// follow the topic.
std::string map_delimiter(Draft& draft) {
  const PropertyReader& connector = draft.connector;
  const std::string usual = draft.is_postgres() ? "SchemaTopicNamingStrategy" : "DefaultTopicNamingStrategy";
  if (simple_name(connector.take("topic.naming.strategy", usual)) != usual)
    connector.refuse("topic.naming.strategy", "is not " + usual, "name the topics with topics.routes");
  std::string delimiter = connector.take("topic.delimiter", ".");
  if (delimiter == ".") return delimiter;
  Yaml& route = draft.yaml["topics"]["routes"].append();
  route["from"].set(between_slashes(re2::RE2::QuoteMeta(draft.name) + R"(\.([^.]+)\.(.+))"));
  route["to"].set(fmt::format("{0}{1}{{1}}{1}{{2}}", draft.name, delimiter));
  route["rename_schemas"].set("true");
  return delimiter;
}

void map_transactions(Draft& draft, const std::string& delimiter) {
  const PropertyReader& connector = draft.connector;
  std::string topic = draft.name + delimiter + connector.take("topic.transaction", "transaction");
  if (const auto old = connector.take("transaction.topic"); old && draft.is_release_1) {
    constexpr std::string_view placeholder = "${database.server.name}";
    topic = *old;
    if (const std::size_t at = topic.find(placeholder); at != std::string::npos)
      topic.replace(at, placeholder.size(), draft.name);
  }
  if (connector.flag("provide.transaction.metadata", false)) add_notice_topic(draft, "transactions", topic);
}

void map_messages(Draft& draft) {
  Yaml& messages = add_notice_topic(draft, "messages", draft.name + ".message");
  const auto include = take_regexes(draft.connector, "message.prefix.include.list");
  const auto exclude = take_exclusions(draft.connector, "message.prefix.exclude.list");
  messages["include_prefixes"].set_list(caseless_patterns(include));
  if (include.empty()) messages["exclude_prefixes"].set_list(caseless_patterns(exclude));
}

void map_heartbeats(Draft& draft, const std::string& delimiter) {
  const PropertyReader& connector = draft.connector;
  const std::string prefix = connector.take("topic.heartbeat.prefix", "__debezium-heartbeat");
  const std::string topic = connector.take("topic.heartbeat.name", prefix + delimiter + draft.name);
  if (connector.take_raw("heartbeat.action.query")) {
    draft.note(
        "heartbeat.action.query is not run: tailrace writes nothing to the database, and moves its "
        "position on without it");
  }
  const int wanted_ms = connector.number("heartbeat.interval.ms").value_or(0);
  if (wanted_ms <= 0) return;
  const int interval_ms = std::clamp(wanted_ms, 100, 86'400'000);
  if (interval_ms != wanted_ms)
    draft.note(fmt::format("heartbeats come every {} ms, which is the limit", interval_ms));
  add_notice_topic(draft, "heartbeats", topic)["interval_ms"].set(std::to_string(interval_ms));
}

}  // namespace

void map_topics(Draft& draft) {
  const std::string delimiter = map_delimiter(draft);
  map_transactions(draft, delimiter);
  if (draft.is_postgres()) map_messages(draft);
  if (draft.connector.flag("include.schema.changes", true) && !draft.is_postgres()) {
    add_notice_topic(draft, "schema_changes", draft.name);
    draft.note("the schema-change topic gets streamed statements with their tableChanges, and no snapshot's");
  }
  map_heartbeats(draft, delimiter);
}

}  // namespace tailrace::importing
