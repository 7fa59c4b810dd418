#include "postgres/position/source_metadata.h"

namespace tailrace::postgres {

SourceMetadata SourceMetadata::from(const std::map<std::string, std::string>& stored) {
  const auto get = [&](const char* name) { return stored.contains(name) ? stored.at(name) : std::string(); };
  const InsertsMetadata inserts{.made = get("inserts_made") == "true",
                                .oid = get("inserts_oid"),
                                .revision = get("inserts_revision"),
                                .awaited_xid = get("inserts_awaited_xid"),
                                .from = get("inserts_from")};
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
          .on_standby = get("on_standby") == "true",
          .inserts = inserts};
}

std::map<std::string, std::string> SourceMetadata::stored() const {
  std::map<std::string, std::string> fields{{"system_id", system_id},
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
  if (inserts == InsertsMetadata{}) return fields;
  fields["inserts_made"] = inserts.made ? "true" : "false";
  fields["inserts_oid"] = inserts.oid;
  fields["inserts_revision"] = inserts.revision;
  fields["inserts_awaited_xid"] = inserts.awaited_xid;
  fields["inserts_from"] = inserts.from;
  return fields;
}

}  // namespace tailrace::postgres
