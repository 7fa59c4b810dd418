#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/arena.h"
#include "mysql/codec/codec_context.h"
#include "state/state.h"

namespace tailrace::mysql {

// One row of the text protocol.
using Cells = std::span<const std::optional<std::string_view>>;

// Says what to select from a table, on a connection that has had session_settings(), and decodes the result
// to the very rows that its log gives. Immutable.
class SnapshotRowDecoder {
 public:
  // Throws Failure if a column's type is unknown, or a column of `table.key` is missing.
  SnapshotRowDecoder(const TableDefinition& table, const CodecContext& context);
  SnapshotRowDecoder(SnapshotRowDecoder&& other) noexcept;
  SnapshotRowDecoder& operator=(SnapshotRowDecoder&& other) noexcept;
  ~SnapshotRowDecoder();

  const TablePtr& schema() const { return schema_; }

  // It can have more cells than the table has columns.
  const std::string& select_list() const { return select_list_; }
  // The row points into the cells' bytes and `arena`. Throws Malformed.
  Row decode(Cells cells, Arena& arena) const;
  KeyCursor cursor(Cells cells) const;

  // For a query that wants only cursors.
  std::string key_select_list() const;
  KeyCursor cursor_of_key(Cells cells) const;

  // What to order by and compare for one part of the key: nearly always the quoted column.
  std::string key_expression(std::size_t part) const;
  // The literal that the server compares with key_expression() just as it sorts. Throws Malformed for text
  // that no cursor holds.
  std::string key_literal(std::size_t part, std::string_view cursor_text) const;
  // Changes when cursors would mean something else.
  std::string key_order() const;

 private:
  struct Field;

  std::vector<Field> fields_;
  TablePtr schema_;
  std::string select_list_;
  std::size_t cell_count_ = 0;
  std::atomic<std::uint64_t>* zero_dates_;
};

}  // namespace tailrace::mysql
