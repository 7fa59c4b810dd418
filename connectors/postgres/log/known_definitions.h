#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "postgres/catalog/stored_definition.h"
#include "postgres/log/log_server.h"

namespace tailrace::postgres {

// Keeps each table's definition as it is at the point of the log that is being read, so that a row in a
// backlog is decoded and keyed by what was true when it was written. It begins with the stored definitions.
//
// The log has no statements, and describes a table in the same way before and after a change of nullability,
// of the key's order or of an enum. So where the definition and the catalog differ, the catalog is asked
// which transaction changed it. The definition wins if that began after the row's.
class KnownDefinitions {
 public:
  // `settings` must outlive it.
  explicit KnownDefinitions(const TableSettings& settings) : settings_(settings) {}

  // Does nothing if `text` is empty or the table already has a definition. Throws as read_definition().
  void add(const TableName& name, const std::string& id, std::string_view text);
  void forget(Oid table) { tables_.erase(table); }

  // The types under the table's domains and arrays. They may exist even if those were dropped.
  std::vector<Oid> inner_types(Oid table) const;

  // What was true for the rows of one transaction.
  struct Past {
    std::vector<std::string> key;  // Empty unless the table's keys have changed since.
    bool has_old_types = false;    // Some type is not as the catalog has it.
    // The first later transaction that changed the catalog. From that one on, this must be worked out again.
    std::optional<std::uint32_t> until_xid;
    // Rows are sent with a column or a label that the catalog may never show, since it came and went.
    bool is_fleeting = false;
    bool had_newer_key = false;  // As StoredDefinition::has_newer_key, for the rows before these.
  };
  // `now` has the log's columns with the catalog's nullability, key and types. This sets its nullability and
  // types back to what they were for transaction `xid`. `today` is null if the table is gone.
  Past restore(StoredDefinition& now, Oid table, const CatalogTable* today, std::uint32_t xid,
               LogServer& server) const;

  // Keeps this as the table's definition, and returns it as text.
  std::string keep(Oid table, const StoredDefinition& definition);

 private:
  const TableSettings& settings_;
  std::map<Oid, StoredDefinition> tables_;
};

}  // namespace tailrace::postgres
