#pragma once

#include <cstdint>
#include <string>
#include <vector>
#include "model/table.h"
#include "mysql/protocol/events.h"

namespace tailrace::mysql {

// What a logged statement does, judged by its verb and the names in it alone.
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
    write,  // With no tables, it may write to any.
    truncate,
    define,        // The tables may have new definitions.
    discard_rows,  // The same, and rows may have left or joined them with no row events.
    drop_database,
  };

  Kind kind = Kind::other;
  std::string name;  // Of the savepoint (in lower case), the XA transaction or the database.
  std::vector<TableName> tables;
  std::vector<TableName> mentioned;  // Those that it leaves as they are: after LIKE, or REFERENCES.
  std::vector<Alteration>
      alterations;  // In the order in which they take effect. Columns are spelt as it does.
};

// Never refuses a statement.
Statement classify_statement(const QueryEvent& query);

}  // namespace tailrace::mysql
