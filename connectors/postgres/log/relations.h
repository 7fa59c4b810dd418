#pragma once

#include <optional>
#include <unordered_map>

#include "connector/column_rules.h"
#include "model/change.h"
#include "postgres/catalog/capture_filter.h"
#include "postgres/codec/row_decoder.h"
#include "postgres/log/dropped_relations.h"
#include "postgres/log/known_definitions.h"
#include "postgres/log/partition_identities.h"
#include "postgres/log/shared_keys.h"
#include "postgres/log/table_lookups.h"
#include "postgres/log/toast_reader.h"
#include "postgres/protocol/pgoutput.h"
#include "state/state.h"

namespace tailrace::postgres {

// Keeps the tables as the log last described them, and decodes their rows. The names, types and order of the
// columns come from the log. The catalog adds defaults, nullability, the key's order and the definitions of
// types. Where it has changed since the row was written, KnownDefinitions gives the last three.
class Relations {
 public:
  // All four must outlive it.
  Relations(LogServer& server, const CaptureFilter& filter, const TableStates& stored,
            KnownDefinitions& definitions);

  // Without this call, every column counts as sent. `role` is named in fixes. `rules` must outlive it.
  void use_rules(const ColumnRules& rules, std::string role);

  // The transaction whose changes come next.
  void begin_transaction(std::uint32_t xid) { xid_ = xid; }

  // Each takes a description from the log.
  void note(pgoutput::Relation relation);
  void note(const pgoutput::TypeName& type);
  // Whether its table was last described in just this way.
  bool has(const pgoutput::Relation& relation) const;

  // Its user must expire these, and may load them ahead.
  TableLookups& lookups() { return lookups_; }
  bool captures(const TableName& table) const { return filter_.captures(table); }
  // Whether this row would have the catalog asked about its table.
  bool needs_lookup(const pgoutput::RowChange& row, const pgoutput::Parser& cells) const;

  // The tables whose topics may have missed changes, and so need a repair. The caller removes them.
  struct Stale {
    TableName table;
    Drift drift;
  };
  std::vector<Stale>& stale() { return stale_; }
  void note_stale(TableName table, std::string reason);

  // Returns null if the table is not captured.
  TablePtr schema_of(Oid relation);

  // The large values that a captured table's new row lacks, if any.
  std::optional<ToastReader::Gap> find_gap(const pgoutput::RowChange& row, const pgoutput::Parser& cells);

  // Orders a repair for the values that ToastReader::fill() could not give, unless none of them is sent.
  void note_unread(Oid relation, const ToastReader::Unread& unread);

  // Sets the change's operation, table and rows, which last until the next call. Returns false if the change
  // is not to be sent.
  bool decode(const pgoutput::RowChange& row, const pgoutput::Parser& cells, Change& change);

  // These two keep memory bounded while tables come and go. Call the first only while every transaction that
  // was streamed is visible, and the second only between transactions.
  void look_for_dropped();
  void forget_dropped(Lsn position);

 private:
  struct Entry {
    pgoutput::Relation relation;
    bool captured = false;
    std::uint64_t filter_revision = 0;  // The one that `captured` was asked of.
    bool lacks_identity = false;
    bool partial_old_rows = false;  // Some partition logs only its key, whatever the root says.
    bool was_read_back = false;
    bool is_rewritten_outbox = false;  // What tells its rows apart may have changed since.
    std::uint32_t key_made_by =
        0;  // Not 0 if the key is newer than the rows that the table was described for.
    KnownDefinitions::Past past;
    PartitionIdentities partitions;
    std::optional<TableRule> rule;  // Once it has been needed.
    // Made at the first change, since most partitions are described but never have a change of their own.
    std::optional<RowDecoder> decoder;
    std::vector<std::size_t> tested;  // As in ToastReader::Gap.
  };

  // The key that the table of some name had last.
  struct LastKey {
    Oid table = 0;
    std::vector<std::string> columns;
  };

  std::size_t kept() const { return names_.size() + keys_.size() + type_names_.size(); }
  Entry* find_captured(Oid relation);
  void mark_root_stale(Oid relation);
  // `described_last` is the relation that the log described just before the change, if any.
  void describe(Entry& entry, Oid described_last = 0);
  void describe_partitions(Entry& entry, CatalogTable& table, Oid described_last);
  void note_fleeting(const TableName& table);
  void look_at_key_age(Entry& entry, const CatalogTable* table, StoredDefinition& definition);
  bool is_rewritten_later(const StoredDefinition& definition, const CatalogTable& table,
                          const TableRule& rule) const;
  bool leaves_shared_key(const Entry& entry, const pgoutput::RowChange& row, const pgoutput::Parser& cells);
  std::vector<std::string> key_of(const pgoutput::Relation& relation, const CatalogTable* table,
                                  const std::vector<std::string>& past_key);
  TypeCatalog types_of(const pgoutput::Relation& relation);
  void add_dropped_domains(const pgoutput::Relation& relation, TypeCatalog& types);

  LogServer& server_;
  TableLookups lookups_;
  const CaptureFilter& filter_;
  const TableStates& stored_;
  KnownDefinitions& definitions_;
  const ColumnRules* rules_ = nullptr;
  std::string role_;
  std::uint32_t xid_ = 0;
  std::unordered_map<Oid, TableName> names_;  // The name that each table had last, in the log or the state.
  std::map<TableName, LastKey> keys_;
  std::unordered_map<Oid, Entry> entries_;
  std::unordered_map<Oid, TableName> type_names_;
  DroppedRelations dropped_;
  std::unordered_map<Oid, SharedKeys> shared_keys_;
  std::vector<Stale> stale_;
  Oid just_noted_ = 0;  // The relation that was described since the last change, if any.
  Arena arena_;
};

}  // namespace tailrace::postgres
