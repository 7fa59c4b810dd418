#include "postgres/position/source_metadata.h"

namespace tailrace::postgres {

SourceMetadata SourceMetadata::from(const std::map<std::string, std::string>& stored) {
  const auto get = [&](const char* name) { return stored.contains(name) ? stored.at(name) : std::string(); };
  return {.system_id = get("system_id"),
          .timeline = get("timeline"),
          .database = get("database"),
          .slot = get("slot"),
          .slot_made = get("slot_made") == "true",
          .publication = get("publication"),
          .publication_made = get("publication_made") == "true",
          .publication_oid = get("publication_oid"),
          .timeline_begun = get("timeline_begun"),
          .address = get("address"),
          .on_standby = get("on_standby") == "true"};
}

std::map<std::string, std::string> SourceMetadata::stored() const {
  return {{"system_id", system_id},
          {"timeline", timeline},
          {"database", database},
          {"slot", slot},
          {"slot_made", slot_made ? "true" : "false"},
          {"publication", publication},
          {"publication_made", publication_made ? "true" : "false"},
          {"publication_oid", publication_oid},
          {"timeline_begun", timeline_begun},
          {"address", address},
          {"on_standby", on_standby ? "true" : "false"}};
}

}  // namespace tailrace::postgres
