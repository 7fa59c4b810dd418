#pragma once

#include <memory>
#include <string>

#include "postgres/client/connection.h"
#include "postgres/log/log_server.h"

namespace tailrace::postgres {

// Answers the log reader's questions from a real server.
class LiveServer final : public LogServer {
 public:
  // Both must outlive it.
  LiveServer(Connection& catalog, StreamedTransactions& streamed) : catalog_(catalog), streamed_(streamed) {}

  // Turns check_timeline() on, which a standby needs. When a standby is promoted or follows a new primary,
  // its stream goes on into a new timeline with no sign. A position after that fork, stored with the old
  // timeline, would later look like a loss of changes.
  void watch_timeline(std::unique_ptr<Connection> replication, std::string timeline);

  std::string database() const override { return catalog_.database(); }

  std::optional<CatalogTable> table(Oid oid, Partitions partitions) override;
  std::map<Oid, CatalogTable> tables_among(const std::vector<Oid>& oids) override;
  std::optional<TableName> partition_root(Oid oid) override;
  std::set<Oid> dropped_among(const std::vector<Oid>& tables) override;
  TypeCatalog types(std::span<const Oid> oids) override;
  Oid type_named(const TableName& name) override;
  LaterChanges changes_after(std::uint32_t xid, Oid table, const std::vector<Oid>& enums) override;
  std::vector<RowRequest::Outcome> read_rows(std::span<const RowRequest> requests,
                                             const TakeRow& take) override;

  bool are_visible(StreamedTransactions::Mark mark) override { return streamed_.are_visible(catalog_, mark); }
  Lsn log_end() override;
  void check_not_synchronous() override;
  void check_timeline(Lsn lsn) override;

 private:
  Connection& catalog_;
  StreamedTransactions& streamed_;

  std::unique_ptr<Connection> replication_;  // Null unless the timeline is watched.
  std::string timeline_;
  Lsn on_timeline_until_;
};

}  // namespace tailrace::postgres
