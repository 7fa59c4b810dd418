#include <array>

#include "import/draft.h"

namespace tailrace::importing {

void rename_old_properties(Draft& draft, Properties& properties) {
  draft.is_release_1 = draft.connector.has("database.server.name") && !draft.connector.has("topic.prefix");
  constexpr std::array renamed{std::pair{"database.server.name", "topic.prefix"},
                               std::pair{"database.whitelist", "database.include.list"},
                               std::pair{"database.blacklist", "database.exclude.list"},
                               std::pair{"schema.whitelist", "schema.include.list"},
                               std::pair{"schema.blacklist", "schema.exclude.list"},
                               std::pair{"table.whitelist", "table.include.list"},
                               std::pair{"table.blacklist", "table.exclude.list"},
                               std::pair{"column.whitelist", "column.include.list"},
                               std::pair{"column.blacklist", "column.exclude.list"},
                               std::pair{"heartbeat.topics.prefix", "topic.heartbeat.prefix"},
                               std::pair{"toasted.value.placeholder", "unavailable.value.placeholder"}};
  for (const auto& [old_name, name] : renamed) {
    if (!draft.connector.has(old_name)) continue;
    if (draft.connector.has(name)) {
      draft.note(std::string(old_name) + " is ignored, since there is " + name);
    } else {
      properties[name] = properties.at(old_name);
      if (!draft.is_release_1)
        draft.note(std::string(old_name) + " is read as " + name +
                   ", though a recent Debezium may ignore it");
    }
    properties.erase(old_name);
  }
  draft.note(draft.is_release_1 ? "database.server.name means Debezium 1, whose defaults are assumed"
                                : "the defaults of Debezium 3.7 are assumed");
}

}  // namespace tailrace::importing
