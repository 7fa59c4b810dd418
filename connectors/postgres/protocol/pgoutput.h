#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "postgres/position/lsn.h"
#include "postgres/protocol/cells.h"

// Version 1 of the logical replication protocol. The parsers throw Malformed, and their results point into
// their input.
namespace tailrace::postgres::pgoutput {

// The envelope in which the walsender sends each message. A keepalive is a frame with no message.
struct Frame {
  bool is_keepalive = false;
  Lsn lsn;                      // The change's LSN. In a keepalive, how far the log has been read.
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

    bool operator==(const Column&) const = default;
  };

  std::uint32_t oid = 0;
  TableName name;
  char identity = 'd';  // The values are those of pg_class.relreplident.
  std::vector<Column> columns;

  bool operator==(const Relation&) const = default;
};

// Names a type that is not built in. For a domain, the names are those of its base type.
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

// A message that pg_logical_emit_message() wrote.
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

  // The cells of the last RowChange that parse() returned.
  const Cells& old_cells() const { return old_cells_; }
  const Cells& new_cells() const { return new_cells_; }
  Cells& new_cells() { return new_cells_; }

 private:
  Cells old_cells_;
  Cells new_cells_;
};

}  // namespace tailrace::postgres::pgoutput
