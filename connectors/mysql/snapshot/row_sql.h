#pragma once

#include <optional>
#include <string>
#include <vector>
#include "mysql/catalog/catalog_table.h"
#include "mysql/codec/snapshot_row_decoder.h"

namespace tailrace::mysql {

// A table, and the statements that read it in the order of its key. Only the server compares keys. Immutable.
class KeyedTable {
 public:
  // `known_key` is as for CatalogTable::key().
  KeyedTable(CatalogTable catalog, const ColumnNames& known_key, const CodecContext& context);

  const CatalogTable& catalog() const { return catalog_; }
  const SnapshotRowDecoder& decoder() const { return decoder_; }
  // It has no columns if the table has no key.
  const CatalogKey& key() const { return key_; }

  // Changes when cursors would mean something else.
  std::string key_order() const;

  // Empty for a range with no bounds.
  std::string range_condition(const KeyRange& range) const;
  // Empty for no keys.
  std::string key_list_condition(const std::vector<KeyCursor>& keys) const;

  // What follows the SELECT list for the rows under `condition`, which may be empty.
  std::string ordered_rows(const std::string& condition) const;

  std::string select_rows(const KeyRange& range) const;

 private:
  std::string bound(const KeyCursor& cursor, bool is_upper) const;

  CatalogTable catalog_;
  SnapshotRowDecoder decoder_;
  CatalogKey key_;
};

}  // namespace tailrace::mysql
