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

// The events that one request for the log gives, each whole and as the server sent it. For one thread.
class Dump : public Interface {
 public:
  // Valid until the next call. Nothing if none came by the deadline, or it has ended.
  virtual std::optional<std::string_view> next(Clock::time_point deadline) = 0;
  virtual bool ended() const = 0;
};

// All that reading the log needs of a server.
class LogServer : public Interface {
 public:
  virtual const std::string& identity() const = 0;
  virtual CodecContext codec() = 0;

  // Waits for more at the end of the log, and never ends.
  virtual std::unique_ptr<Dump> follow(const LogPosition& from) = 0;
  // Ends where the log does. It can be open beside the other.
  virtual std::unique_ptr<Dump> read_again(const FilePlace& from) = 0;
  // Oldest first.
  virtual std::vector<FilePlace> files() = 0;

  // The name by which selection, state and topics know a database or a table.
  virtual std::string normal_name(std::string name) = 0;
  virtual std::optional<CatalogTable> table(const TableName& name) = 0;
  // Empty if the table is gone. No lock that can last holds it up.
  virtual ColumnNames column_names(const TableName& /*name*/) { return {}; }
  virtual bool denies(const TableName& name) = 0;
  virtual bool denies_column(const TableName& /*name*/, const std::string& /*column*/) { return false; }
};

}  // namespace tailrace::mysql
