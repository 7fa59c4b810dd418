#pragma once

#include <optional>
#include <unordered_map>

#include "model/change.h"
#include "postgres/catalog/capture_filter.h"
#include "postgres/codec/row_decoder.h"
#include "postgres/log/dropped_relations.h"
#include "postgres/log/toast_reader.h"
#include "postgres/protocol/pgoutput.h"
#include "state/state.h"

namespace tailrace::postgres {

// The tables as the log last described them. Names, types and order of columns come from the log; the
// catalog, which may have moved on, adds only nullability, defaults, the key's order and the definitions of
// types.
class Relations {
 public:
  // All three must outlive it.
  Relations(Connection& catalog, const CaptureFilter& filter, const TableStates& stored);

  void note(pgoutput::Relation relation);
  void note(const pgoutput::TypeName& type);

  // The tables whose topics the log has shown to be in doubt. The caller takes them out.
  std::vector<TableName>& stale() { return stale_; }

  // Null if the table is not captured.
  TablePtr schema_of(Oid relation);

  // The values that a captured table's new row lacks, if any.
  std::optional<ToastReader::Gap> find_gap(const pgoutput::RowChange& row, const pgoutput::Parser& cells);

  // Sets the change's table and rows, which last until the next call. False if the table is not captured.
  bool decode(const pgoutput::RowChange& row, const pgoutput::Parser& cells, Change& change);

  // These keep memory bounded while tables come and go. Call the first only while all that the log has
  // delivered is visible, and the second between transactions.
  void look_for_dropped();
  void forget_dropped(Lsn position);

 private:
  struct Entry {
    pgoutput::Relation relation;
    bool captured = false;
    std::uint64_t filter_revision = 0;
    bool lacks_identity = false;
    bool partial_old_rows = false;  // Some partition logs only its key, whatever the root says.
    std::optional<RowDecoder>
        decoder;  // Made for the first change: most partitions never have one of their own.
  };

  std::size_t kept() const { return names_.size() + keys_.size() + type_names_.size(); }
  Entry* find_captured(Oid relation);
  void doubt_root_of(Oid relation);
  void describe(Entry& entry);
  std::vector<std::string> key_of(const pgoutput::Relation& relation, const CatalogTable* table);
  TypeCatalog types_of(const pgoutput::Relation& relation);

  Connection& catalog_;
  const CaptureFilter& filter_;
  const TableStates& stored_;
  std::unordered_map<Oid, TableName> names_;
  std::map<TableName, std::vector<std::string>> keys_;  // The latest of each table.
  std::unordered_map<Oid, Entry> entries_;
  std::unordered_map<Oid, TableName> type_names_;
  DroppedRelations dropped_;
  std::vector<TableName> stale_;
  Oid just_noted_ = 0;  // The relation that was described since the last change, if any.
  Arena arena_;
};

}  // namespace tailrace::postgres
