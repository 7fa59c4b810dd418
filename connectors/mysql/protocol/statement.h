#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "model/table.h"
#include "mysql/protocol/events.h"
#include "mysql/protocol/table_edits.h"

namespace tailrace::mysql {

// What a logged statement does, as far as its verb and the names in it tell.
struct Statement {
  enum class Kind : std::uint8_t {
    other,
    begin,
    commit,
    rollback,
    savepoint,
    rollback_to_savepoint,
    xa_commit,
    xa_rollback,
    write,  // If no tables are listed, it may have written to any.
    truncate,
    define,        // The tables may have new definitions.
    discard_rows,  // As `define`, and rows may have left or joined the tables with no row events.
    drop_database,
  };

  Kind kind = Kind::other;
  std::string name;  // The name of the savepoint (in lower case), the XA transaction or the database.
  std::vector<TableName> tables;
  // The tables that it names but does not change, after LIKE or REFERENCES.
  std::vector<TableName> mentioned;
  // These are in the order in which they take effect. Columns are spelt as in the statement.
  std::vector<Alteration> alterations;
  bool creates_table = false;  // If the first alteration is not `created`, the table may have existed.
  TableEdits edits;            // Of the first table.
};

// It never throws: a statement that is not understood is of the kind `other`.
Statement classify_statement(const QueryEvent& query);

}  // namespace tailrace::mysql
