#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "postgres/position/lsn.h"
#include "postgres/protocol/cells.h"

// Version 1 of the logical replication protocol. Parsers throw Malformed; results point into their input.
namespace tailrace::postgres::pgoutput {

// What the walsender wraps around each message, or sends in place of one.
struct Frame {
  bool is_keepalive = false;
  Lsn lsn;                      // Of the change; in a keepalive, how far the log has been read.
  std::int64_t sent_at_us = 0;  // Since 1970, as are all times here.
  bool reply_requested = false;
  std::string_view message;
};

Frame parse_frame(std::string_view bytes);

std::string status_update(Lsn received, Lsn flushed, std::int64_t now_us, bool request_reply);

struct Begin {
  Lsn commit_lsn;
  std::int64_t committed_at_us = 0;
  std::uint32_t xid = 0;
};

struct Commit {
  Lsn end_lsn;
};

struct Origin {
  Lsn lsn;
  std::string_view name;
};

struct Relation {
  struct Column {
    std::string name;
    std::uint32_t type = 0;
    int modifier = -1;
    bool in_identity = false;
  };

  std::uint32_t oid = 0;
  TableName name;
  char identity = 'd';  // As pg_class.relreplident.
  std::vector<Column> columns;
};

// For a domain, the names are those of the type under it.
struct TypeName {
  std::uint32_t oid = 0;
  std::string_view schema;  // Empty for pg_catalog.
  std::string_view name;
};

// An insert, update or delete. Its cells are in the parser.
struct RowChange {
  enum class Old : std::uint8_t { none, key, full };

  std::uint32_t relation = 0;
  Old old = Old::none;
  bool has_new = false;
  bool is_update = false;
};

struct Truncate {
  std::vector<std::uint32_t> relations;
};

// From pg_logical_emit_message().
struct Emitted {
  bool transactional = false;
  Lsn end_lsn;
  std::string_view prefix;
  std::string_view content;
};

using Message = std::variant<Begin, Commit, Origin, Relation, TypeName, RowChange, Truncate, Emitted>;

class Parser {
 public:
  Message parse(std::string_view bytes);

  // Of the last RowChange.
  const Cells& old_cells() const { return old_cells_; }
  const Cells& new_cells() const { return new_cells_; }
  Cells& new_cells() { return new_cells_; }

 private:
  Cells old_cells_;
  Cells new_cells_;
};

}  // namespace tailrace::postgres::pgoutput
