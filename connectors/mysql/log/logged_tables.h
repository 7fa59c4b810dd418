#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>
#include "config/table_rules.h"
#include "config/table_selection.h"
#include "mysql/catalog/shared_catalog.h"
#include "mysql/codec/binlog_row_decoder.h"
#include "mysql/log/cascades.h"
#include "mysql/log/known_definitions.h"
#include "mysql/log/log_server.h"
#include "mysql/log/schema_changes.h"
#include "mysql/protocol/statement.h"

namespace tailrace::mysql {

// Follows the log's table maps and statements, and works out what they mean for the captured tables.
class LoggedTables {
 public:
  struct Decoding {
    BinlogRowDecoder decoder;
    std::size_t column_count = 0;
    bool has_old_zero_keys = false;  // Its table is among Memory::old_zero_keys.
  };

  // A table whose rows have changed with no row events.
  struct Stale {
    TableName table;
    Drift drift;
  };

  // `known` holds the key of every table that is known to be captured.
  // Tables that were left out are looked at again whenever `shared` has a new list.
  LoggedTables(LogServer& server, TableSelection selection, std::map<TableName, ColumnNames> known,
               SharedCatalog* shared = nullptr)
      : server_(server),
        selection_(std::move(selection)),
        keys_(std::move(known)),
        shared_(shared),
        cascades_(server) {}

  // The rules say which columns the account need not be able to read. `settings` must outlive this.
  void use_rules(const TableSettings& settings) { rules_.emplace(settings); }
  // Saves a look at the catalog for each table's first change. It must lack the tables that were altered
  // after it was read and before the place where this reader begins.
  void use_early_catalog(EarlyCatalog early) { early_ = std::move(early); }
  // Without this call, it begins with no definitions. It moves them on as it follows the log. `backlog_end`
  // is where the log ended when this attempt first read the catalog.
  void use_definitions(std::shared_ptr<KnownDefinitions> definitions, FilePlace backlog_end);
  // Without this call, it knows no column's type, and takes each MODIFY for a change.
  void use_types(SchemaChanges types) { schema_changes_ = std::move(types); }
  // What the state knows of tables, beside their definitions.
  struct Memory {
    // For those whose catalog is locked, if the account has grants on single columns: the ones it could read.
    std::map<TableName, ColumnNames> readable;
    // Those whose topics may have keys with zero dates as release 0.1.0 wrote them.
    std::set<TableName> old_zero_keys;
  };
  void use_memory(Memory memory) { memory_ = std::move(memory); }
  // Orders a repair if the old row of such a table has a zero date in its key.
  void check_old_key(const TableSchema& table, Row before);

  // Where and when the transaction whose changes come next has ended.
  void note_transaction(const FilePlace& end, std::int64_t time_us);

  // These two take a table map, or its body. The second gives null for a table that is not captured.
  bool captures_map(std::string_view body) { return entry_for(body).captured; }
  std::shared_ptr<const Decoding> decoding_for(const Event& event);

  // What a statement means.
  struct Consequences {
    TablePtr truncated;                   // Set if it truncates a captured table.
    TablePtr statements;                  // Set if it is reported: the table whose row it becomes.
    std::string text;                     // In UTF-8.
    std::string bare_text;                // The same without literals and comments.
    std::vector<Alteration> alterations;  // Of any tables outside the system's databases.
  };

  // Throws Failure if the statement writes to a captured table, since its rows are not in the log.
  // `takes_effect` is false for the half of a two-phase ALTER that changes nothing.
  Consequences follow_statement(QueryEvent query, bool takes_effect);
  // From now on, statements about selected tables are reported, for topics.schema_changes.
  void report_statements() { reports_statements_ = true; }

  // The reader gives it the row events, and hands its result to note_cascades() if they are committed.
  Cascades& cascades() { return cascades_; }
  void note_cascades(const std::set<TableName>& reached);
  // The rows that follow this table map were left to Debezium, which sends them before their commit.
  void note_sent_early(std::string_view body);

  // Null if there is no more. It lasts until the next call.
  const Stale* next_stale();

 private:
  struct Entry {
    TableName name;
    bool captured = false;
    std::string map;  // The table map that `decoding` was made from, without the table's id.
    bool year_has_sign = true;
    std::shared_ptr<const Decoding> decoding;
    // Set if `decoding` overrules the catalog, which it may do only while that is newer than the rows.
    std::optional<CatalogTable> overruled;
    // Set if `decoding` rests on the early catalog past its end, which DDL that is not logged may have
    // outdated.
    std::optional<CatalogTable> assumed;
    bool lacks_catalog = false;  // `decoding` was made without the catalog, which was locked.
  };

  struct Lookup {
    std::optional<CatalogTable> table;
    bool has_failed = false;  // The catalog cannot be read just now, and `table` is as it was last seen.
  };

  Entry& entry_for(std::string_view body);
  TableRule rule_for(const TableName& name) const { return rules_ ? rules_->rule_for(name) : TableRule(); }
  bool selects(const TableName& name) const {
    return !is_system_database(name.schema) && selection_.selects(name);
  }
  void catch_up_with_watch();
  Lookup look_up(const TableName& name);
  std::optional<CatalogTable> take_early(const TableMap& map, Entry& entry);
  bool captures(const TableName& name);
  ColumnNames known_key(const TableName& name, bool is_gone) const;
  std::optional<std::int64_t> altered_at_s(const CatalogTable& today);
  bool may_be_newer(const CatalogTable& today);
  bool is_newer(const CatalogTable& today);
  bool is_altered_soon(const TableName& name);
  ColumnNames find_unreadable(const TableMap& map, const CatalogTable& today);
  ColumnNames recall_unreadable(const TableMap& map) const;
  void warn_of_unreadable(const TableSchema& shape) const;
  Statement read_statement(QueryEvent& query, std::string& text);
  TablePtr apply(Statement statement, const QueryEvent& query);
  std::vector<TableChange> follow_definitions(Statement& statement);
  void follow_effects(Statement& statement, const QueryEvent& query);
  TablePtr table_to_report(const Statement& statement, std::vector<TableChange> changes);
  void refuse_write(const Statement& statement);
  TablePtr schema_for_truncate(const TableName& name);

  LogServer& server_;
  TableSelection selection_;
  std::optional<TableRules> rules_;
  std::map<TableName, ColumnNames> keys_;
  std::set<TableName> reused_;  // Another table has taken the name since its key was last seen.
  SharedCatalog* shared_;
  Cascades cascades_;
  SchemaChanges schema_changes_;
  EarlyCatalog early_;
  Memory memory_;
  std::shared_ptr<KnownDefinitions> definitions_ = std::make_shared<KnownDefinitions>();
  FilePlace backlog_end_;
  FilePlace transaction_end_;
  std::int64_t transaction_time_s_ = 0;
  std::uint64_t revision_seen_ = 0;
  bool reports_statements_ = false;
  std::vector<Stale> stale_;
  Stale stale_now_;
  std::map<std::string, Entry, std::less<>> entries_;  // By the bytes that name a table in its maps.
};

}  // namespace tailrace::mysql
