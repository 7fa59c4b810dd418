#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/interface.h"
#include "postgres/catalog/tables.h"
#include "postgres/catalog/visibility.h"
#include "postgres/protocol/pgoutput.h"
#include "state/state.h"

// All that the log reader needs of a server. Tests put fakes behind these two interfaces.
namespace tailrace::postgres {

// A replication connection that is streaming: frames come in, and status updates go out.
class FrameStream : public Interface {
 public:
  // The frame lasts until the next call. Returns nothing if none came within `wait`. For the first `nap_time`
  // of the wait it sleeps in short steps, since waking for every message costs both sides several times the
  // CPU.
  virtual std::optional<pgoutput::Frame> next(Milliseconds nap_time, Milliseconds wait) = 0;

  // Allows the server to forget the log before this point.
  virtual void confirm(Lsn flushed) = 0;

  // Sends a status update if one is due.
  virtual void keep_alive() = 0;

  // As LogReader::wake().
  virtual void wake() {}
};

// Asks for some columns of the rows that have these keys.
struct RowRequest {
  enum class Outcome : std::uint8_t {
    done,
    locked,         // Another session holds the table, so nothing was read.
    refused,        // The role may not read the table, or not all of its rows.
    table_changed,  // It is no longer as `table` says, so nothing was read.
  };

  const CatalogTable& table;
  const CatalogKey& key;
  std::vector<CatalogColumn> columns;  // The key's columns come first.
  std::vector<KeyCursor> keys;
  bool is_fresh = false;  // `table` has just been read from the catalog, so a missing grant is a refusal.
  bool may_wait = true;   // Whether to wait a moment for the table's lock.
};

// The parts of the catalog that were last changed by transactions which began after a given one.
struct LaterChanges {
  std::set<std::string> columns;
  bool has_keys = false;  // A unique index is among them.
  std::set<Oid> enums;
  std::optional<std::uint32_t> first_xid;  // The oldest of those transactions.
};

// The questions that are asked over an ordinary connection. The answers are about the database as it is now,
// which may be long after the part of the log that is being read.
class LogServer : public Interface {
 public:
  virtual std::string database() const = 0;

  // Returns nothing if the table does not exist.
  virtual std::optional<CatalogTable> table(Oid oid, Partitions partitions) = 0;
  // The same for many at once, without their partitions.
  virtual std::map<Oid, CatalogTable> tables_among(const std::vector<Oid>& oids) = 0;
  // The top of the partition tree. Returns nothing unless the table is a partition.
  virtual std::optional<TableName> partition_root(Oid oid) = 0;
  virtual std::set<Oid> dropped_among(const std::vector<Oid>& tables) = 0;

  // As load_types() and find_type().
  virtual TypeCatalog types(std::span<const Oid> oids) = 0;
  virtual Oid type_named(const TableName& name) = 0;

  // Looks at the columns and unique indexes of `table`, and at the labels of `enums`.
  virtual LaterChanges changes_after(std::uint32_t xid, Oid table, const std::vector<Oid>& enums) = 0;

  // Serves the requests in order, in one round trip. It may end early, after one that is not done: the result
  // has an outcome for each that it came to. It calls `take` for each row that exists.
  using TakeRow = std::function<void(const RowRequest&, std::span<const Value>)>;
  virtual std::vector<RowRequest::Outcome> read_rows(std::span<const RowRequest> requests,
                                                     const TakeRow& take) = 0;

  // Whether queries can see the transactions that were streamed before the mark.
  virtual bool are_visible(StreamedTransactions::Mark mark) = 0;
  // A position after everything that is committed now, which the stream is sure to reach.
  virtual Lsn log_end() = 0;

  // Throws Outage if the server would make its commits wait for this reader, as for a synchronous standby.
  virtual void check_not_synchronous() = 0;
  // Throws Outage unless this point, which the server has sent, lies on the timeline of the stored position.
  virtual void check_timeline(Lsn lsn) = 0;
};

}  // namespace tailrace::postgres
