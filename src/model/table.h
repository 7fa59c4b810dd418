#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <utility>
#include "model/fingerprint.h"
#include "model/table_outline.h"
#include "model/type.h"
#include "model/value.h"

namespace tailrace {

struct TableName {
  std::string schema;  // On MySQL, the database.
  std::string table;

  // "schema.table", as patterns match it and messages show it.
  std::string dotted() const { return schema + '.' + table; }

  bool operator==(const TableName&) const = default;
  std::strong_ordering operator<=>(const TableName&) const = default;
};

// A scalar Value that owns its text.
class Constant {
 public:
  Constant() = default;
  // Anything but a boolean, a number or text becomes null.
  explicit Constant(const Value& value);

  // Valid until this object changes or moves.
  Value value() const;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string> held_;
};

struct Column {
  std::string name;
  Type type;
  bool nullable = true;
  Constant default_value;   // Null if there is none.
  bool in_old_rows = true;  // The log has its old value whenever the row goes, or the value changes.
  std::vector<std::pair<std::string, std::string>> parameters;  // What a rule adds to its schema.
  bool readable = true;  // If not, the account may not select it, and rows that are read hold null for it.
};

// A column's name, and the number that stays with the column when it is renamed. 0 if there is no such
// number.
struct ColumnId {
  std::string name;
  int number = 0;

  bool operator==(const ColumnId&) const = default;
};

// Something that brings rows into a table, or takes them out, with no event in the log: a partition, say.
struct TablePart {
  std::string id;
  bool is_logged = false;  // It has brought no rows but those in the log.
};

// The id of a part that a table has for as long as the log carries none of its updates and deletes.
inline constexpr const char* inserts_only_part = "inserts-only";

// What a logged statement has made of one table.
struct TableChange {
  enum class Kind : std::uint8_t { create, alter, drop };

  Kind kind = Kind::alter;
  TableName table;                      // After a rename, its new name.
  std::optional<TableOutline> outline;  // Absent if it was dropped, or is not known.
};

// The shape of a table at one point of the log. Immutable once shared: a change makes a new object.
struct TableSchema {
  // What is not a table's row travels as an insert into a table of one of the other kinds.
  enum class Kind : std::uint8_t {
    rows,
    messages,  // prefix, content
    // databaseName, ddl, and the ddl again with its literals and comments taken out. The table's name lists
    // the tables that the statement names.
    statements,
  };

  std::string database;
  TableName name;
  std::string id;  // Tells apart tables that held the same name, where the database can.
  std::vector<Column> columns;
  std::vector<std::size_t> key;  // Indexes into `columns`, in key order. Empty if the table has no key.
  bool dropped = false;  // The catalog no longer has the table, so nullability and defaults are unknown.
  Kind kind = Kind::rows;

  // What its source needs, beside the log, to decode rows of this shape after the catalog has moved on. It is
  // UTF-8 text that only the source reads, and is stored with the position.
  std::string definition;

  // Only in the tables that a source lists:
  std::vector<TablePart> parts;
  bool missed_changes = false;  // The log has not carried it for some time.
  Fingerprint fingerprint;      // A table that is read may have its `storage` too.

  // The catalog's columns when this object was made, if the database numbers them. The catalog may be ahead
  // of a shape that came from the log.
  std::vector<ColumnId> numbered;
  bool lacks_columns = false;    // The catalog hides some columns from this account, though the log has them.
  std::vector<TableName> named;  // statements: every table that the statement names.
  // The key is a unique index that is neither the primary key nor the replica identity.
  bool key_is_secondary = false;
  // From the catalog: the statements that would make the log carry whole old rows, if it does not.
  std::string whole_rows_fix;
  std::vector<TableChange> changes;  // statements: what it did to the selected tables.

  std::vector<std::string> key_names() const;
};

using TablePtr = std::shared_ptr<const TableSchema>;

// What one logged statement did to the names of a table and its columns.
struct Alteration {
  TableName table;
  TableName new_name;    // The same as `table`, unless the statement renamed it.
  bool created = false;  // The table is a new one, whatever had its name before.
  // Old and new names, which all change at once.
  std::vector<std::pair<std::string, std::string>> renamed_columns;
  std::optional<TableName> original;  // The table that it was created like, if any.
  std::vector<std::string> dropped_columns;
  std::vector<std::string> added_columns;  // They were added after those were dropped.
  std::string definition;  // TableSchema::definition of the table after it, if the source knows that.
};

}  // namespace tailrace
