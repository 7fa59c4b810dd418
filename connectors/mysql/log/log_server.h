#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "base/clock.h"
#include "base/interface.h"
#include "mysql/catalog/catalog_table.h"
#include "mysql/codec/codec_context.h"
#include "mysql/position/log_position.h"

namespace tailrace::mysql {

// The answer to one request for the log: whole events, as the server sent them. For one thread.
class Dump : public Interface {
 public:
  // Valid until the next call. Returns nothing if no event came by the deadline, or the dump has ended.
  virtual std::optional<std::string_view> next(Clock::time_point deadline) = 0;
  virtual bool ended() const = 0;
  // As LogReader::wake().
  virtual void wake() {}
};

// All that the log reader needs of a server. Tests put a fake behind it.
class LogServer : public Interface {
 public:
  // As Connection::server().
  virtual const std::string& identity() const = 0;
  virtual CodecContext codec() = 0;

  // This dump never ends: at the end of the log, it waits for more.
  virtual std::unique_ptr<Dump> follow(const LogPosition& from) = 0;
  // This one ends where the log does. It can be open at the same time as the other.
  virtual std::unique_ptr<Dump> read_again(const FilePlace& from) = 0;
  // The log's files with their sizes, oldest first.
  virtual std::vector<FilePlace> files() = 0;
  virtual FilePlace log_end() { return {}; }

  // The name of a database or a table as patterns, the state and topics have it: in lower case, if the server
  // ignores case.
  virtual std::string normal_name(std::string name) = 0;
  TableName normal_table(const TableName& name) {
    return {normal_name(name.schema), normal_name(name.table)};
  }
  // Throws ServerError if the table is damaged, or locked for more than a second.
  virtual std::optional<CatalogTable> table(const TableName& name) = 0;
  // As load_foreign_keys().
  virtual ForeignKeys foreign_keys(const TableName& /*name*/) { return ForeignKeys(std::in_place); }
  // Empty if the table is gone. It does not wait for a lock on the table.
  virtual ColumnNames column_names(const TableName& /*name*/) { return {}; }
  // Whether the account may not read the table, or the column.
  virtual bool denies(const TableName& name) = 0;
  virtual bool denies_column(const TableName& /*name*/, const std::string& /*column*/) { return false; }
};

}  // namespace tailrace::mysql
