#include "sim/world/event.h"

#include <charconv>

namespace tailrace::sim {
namespace {

// The text after the first occurrence of `name`, or nothing. No value of the model looks like a member's
// name, and this is many times faster than parsing each record as JSON.
std::string_view after_name(std::string_view json, std::string_view name) {
  const std::size_t found = json.find(name);
  return found == std::string_view::npos ? std::string_view() : json.substr(found + name.size());
}

std::int64_t number_named(std::string_view json, std::string_view name) {
  const std::string_view text = after_name(json, name);
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

Event parse_event(std::string_view topic, std::string_view value) {
  const std::string_view op = after_name(value, R"("op":")");
  Event event{.table = table_of(topic),
              .op = op.empty() ? '?' : op.front(),
              .key = number_named(value, R"("id":)"),
              .version = number_named(after_name(value, R"("after":{)"), R"("version":)"),
              .stamp = number_named(value, R"("stamp":)")};
  if (event.op != 'r') return event;
  const std::string_view snapshot = after_name(value, R"("snapshot":")");
  event.read = Event::Read::snapshot;
  if (snapshot.starts_with("last")) event.read = Event::Read::last_of_snapshot;
  if (snapshot.starts_with("incremental")) event.read = Event::Read::incremental;
  return event;
}

}  // namespace tailrace::sim
