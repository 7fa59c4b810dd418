#pragma once

#include <optional>
#include <string>
#include <vector>
#include "mysql/catalog/catalog_table.h"
#include "mysql/codec/snapshot_row_decoder.h"

namespace tailrace::mysql {

// A table, and the SQL that reads it in the order of its key. Only the server compares keys. It is immutable,
// so threads can share it.
class KeyedTable {
 public:
  // `known_key` is as for CatalogTable::key().
  KeyedTable(CatalogTable catalog, const ColumnNames& known_key, const CodecContext& context);

  const CatalogTable& catalog() const { return catalog_; }
  const SnapshotRowDecoder& decoder() const { return decoder_; }
  // It has no columns if the table has no key.
  const CatalogKey& key() const { return key_; }

  // Returns a text that changes whenever stored cursors would no longer be valid.
  std::string key_order() const;

  // Returns an SQL condition, which is empty for a range with no bounds.
  std::string range_condition(const KeyRange& range) const;
  // Returns an SQL condition, which is empty if there are no keys.
  std::string key_list_condition(const std::vector<KeyCursor>& keys) const;

  // Returns the FROM, WHERE and ORDER BY clauses for the rows that meet `condition`, which may be empty.
  std::string ordered_rows(const std::string& condition) const;

  std::string select_rows(const KeyRange& range) const;

 private:
  std::string bound(const KeyCursor& cursor, bool is_upper) const;
  std::string in_sort_order(std::size_t part, const std::string& expression) const;

  CatalogTable catalog_;
  SnapshotRowDecoder decoder_;
  CatalogKey key_;
  std::vector<bool> sorts_by_digest_;  // For each part of the key.
};

}  // namespace tailrace::mysql
