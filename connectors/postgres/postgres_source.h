#pragma once

#include <memory>
#include <optional>

#include "connector/source.h"
#include "postgres/backfill/catalog_watch.h"
#include "postgres/catalog/visibility.h"
#include "postgres/preflight/preflight.h"
#include "postgres/publication/publication_guard.h"
#include "postgres/publication/temporary_publication.h"

namespace tailrace::postgres {

class PostgresSource final : public Source {
 public:
  // `has_begun` is set once discover() has passed, and lasts from one attempt to the next.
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

 private:
  std::unique_ptr<Connection> connect_for_replication() const;
  void attach_lasting(Checkpoint& checkpoint, Notes& notes, const std::function<void()>& save);
  void attach_for_process();
  void publish();
  CreatedSlot make_slot(Connection& replication, bool export_snapshot);

  const Settings& settings_;
  const MakeColumnRules& make_column_rules_;
  const Retention retention_;
  bool& has_begun_;
  std::stop_token stop_;
  Connection catalog_;
  Survey survey_;
  TableStates stored_;
  CaptureFilter filter_;
  StreamedTransactions streamed_;
  std::string slot_;  // The one that is streamed; empty until it exists.
  std::optional<PassingPublication> passing_publication_;
  std::unique_ptr<Connection> slot_holder_;  // Under Retention::process, until the log is opened.
  std::optional<PublicationGuard> guard_;    // Last, so that it ends before a passing publication is dropped.
};

}  // namespace tailrace::postgres
