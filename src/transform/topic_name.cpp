#include "transform/topic_name.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "config/names.h"

namespace tailrace {

std::string topic_name(std::string_view prefix, const TableName& table) {
  std::string topic;
  for (const char c : fmt::format("{}.{}", prefix, table.dotted())) {
    const auto byte = static_cast<unsigned char>(c);
    if (config::is_topic_character(c)) {
      topic += c;
    } else if (byte >= 0xf0) {
      topic += "__";  // Debezium replaces UTF-16 units, and a character of four bytes has two.
    } else if ((byte & 0xc0U) != 0x80) {
      topic += '_';
    }
  }
  if (topic.size() > config::topic_name_bytes_max) {
    throw Failure(fmt::format("the topic for {} would have {} characters, and Kafka allows {}",
                              printable(table.dotted()), topic.size(), config::topic_name_bytes_max),
                  "shorten the pipeline's name, or list the table under tables.exclude");
  }
  return topic;
}

std::string topic_collision_key(std::string_view topic) {
  std::string key(topic);
  std::ranges::replace(key, '.', '_');
  return key;
}

}  // namespace tailrace
