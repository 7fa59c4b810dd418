#pragma once

#include <memory>
#include <optional>

#include "connector/source.h"
#include "postgres/backfill/catalog_watch.h"
#include "postgres/catalog/visibility.h"
#include "postgres/log/known_definitions.h"
#include "postgres/log/log_server.h"
#include "postgres/preflight/preflight.h"
#include "postgres/publication/publication_guard.h"
#include "postgres/publication/temporary_publication.h"

namespace tailrace::postgres {

// One attempt's use of the database. After attach(), what open_table_reader() and watch_tables() read no
// longer changes, so any thread may call those two.
class PostgresSource final : public Source {
 public:
  // `has_begun` belongs to the connector, and so lasts from one attempt to the next. discover() sets it once
  // the preflight has passed.
  PostgresSource(const Settings& settings, const MakeColumnRules& make_column_rules, Retention retention,
                 bool& has_begun, std::stop_token stop);

  std::vector<TablePtr> discover(const State& state) override;
  void attach(Checkpoint& checkpoint, const std::function<void()>& save) override;
  std::unique_ptr<Snapshot> open_snapshot() override;
  Position begin_log() override;
  Position log_end() override { return reachable_wal_end(catalog_).position(); }
  std::unique_ptr<LogReader> open_log(const Position& from, const std::optional<Position>& until) override;
  std::unique_ptr<TableReader> open_table_reader() override;
  std::unique_ptr<TableWatch> watch_tables() override;
  std::string without_values(const TableName& table, const std::string& definition) const override;

 private:
  std::unique_ptr<Connection> connect_for_replication() const;
  void attach_permanent(Checkpoint& checkpoint, SourceMetadata& metadata, const std::function<void()>& save);
  void attach_temporary();
  void publish();
  std::unique_ptr<FrameStream> open_stream(const std::vector<std::string>& publications, Lsn from);
  CreatedSlot make_slot(Connection& replication, bool export_snapshot);

  const Settings& settings_;
  const MakeColumnRules& make_column_rules_;
  const Retention retention_;
  bool& has_begun_;
  std::stop_token stop_;
  Connection catalog_;
  Preflight preflight_;
  KnownDefinitions definitions_{settings_.tables};
  TableStates stored_;
  CaptureFilter filter_;
  StreamedTransactions streamed_;
  std::string slot_;  // The slot that the log is read from. Empty until it exists.
  Lsn inserts_from_;  // From where the log is read with the publication of inserts, if it is.
  std::optional<TemporaryPublication> temporary_publication_;
  // The replication connection that owns a temporary slot, until open_log() takes it over.
  std::unique_ptr<Connection> slot_holder_;
  // The guard is declared last, so that it stops before a temporary publication is dropped.
  std::optional<PublicationGuard> guard_;
};

}  // namespace tailrace::postgres
