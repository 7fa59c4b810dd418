#include "postgres/postgres_connector.h"

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/thread.h"
#include "postgres/backfill/table_reader.h"
#include "postgres/client/sql.h"
#include "postgres/codec/source_info.h"
#include "postgres/postgres_source.h"

namespace tailrace::postgres {
namespace {

// `oid` is empty if the pipeline ended before it could store one.
void drop_own_publication(Connection& connection, const std::string& name, bool was_made,
                          const std::string& oid, std::vector<std::string>& report) {
  const std::optional<Publication> publication = load_publication(connection, name);
  if (!publication) return;
  const bool ours =
      was_made && publication->owned && (oid.empty() || oid == std::to_string(publication->oid));
  if (ours) drop_publication(connection, name);
  report.push_back(ours ? "dropped publication " + name
                        : fmt::format("left publication {}, which this pipeline did not make", name));
}

class PostgresConnector final : public SourceConnector {
 public:
  PostgresConnector(const Settings& settings, MakeColumnRules make_column_rules, Retention retention)
      : settings_(settings), make_column_rules_(std::move(make_column_rules)), retention_(retention) {}

  const SourceInfo& info() const override { return source_info(); }

  std::unique_ptr<Source> connect(std::stop_token stop) override {
    return std::make_unique<PostgresSource>(settings_, make_column_rules_, retention_, has_begun_,
                                            std::move(stop));
  }

  SourceReport check(const State* state, const std::stop_token& stop) override {
    Connection connection(settings_.source, Connection::Mode::ordinary, stop);
    Preflight preflight = run_preflight(connection, {settings_, make_column_rules_, retention_, state});
    return {std::move(preflight.findings), std::move(preflight.schemas)};
  }

  // A login costs both sides far more than the queries, so a caller that asks again keeps its connection.
  SourceLag lag(const Checkpoint& checkpoint, const std::stop_token& stop) override {
    std::unique_ptr<Connection> connection = exchange_lag_connection(nullptr);
    std::optional<SourceLag> lag;
    try {
      if (connection && connection->stop() == stop) lag = lag_over(*connection, checkpoint);
    } catch (const Error& error) {
      log::debug("the connection for the lag is made again: {}", error.what());
    }
    if (!lag) {
      connection.reset();
      connection = std::make_unique<Connection>(settings_.source, Connection::Mode::ordinary, stop);
      lag = lag_over(*connection, checkpoint);
    }
    exchange_lag_connection(std::move(connection));
    return *lag;
  }

  std::unique_ptr<TableReader> open_table_reader(const State& state, std::stop_token stop) override {
    SourceMetadata metadata = SourceMetadata::from(state.checkpoint.source);
    // Before the first run, rows are read as that run's publication will carry them.
    if (!state.checkpoint.position && metadata.publication.empty() && retention_ != Retention::none)
      metadata.publication = settings_.source.publication;
    return std::make_unique<PostgresTableReader>(settings_.source, metadata.publication, state.tables(),
                                                 nullptr, std::move(stop));
  }

  bool is_at_or_past(const Position& position, const Position& other) const override {
    return Lsn::of(position.text) >= Lsn::of(other.text);
  }

  std::vector<std::string> drop(const Checkpoint& checkpoint, const std::stop_token& stop) override {
    Connection connection(settings_.source, Connection::Mode::ordinary, stop);
    const SourceMetadata metadata = SourceMetadata::from(checkpoint.source);
    check_same_database(metadata, stop);
    std::vector<std::string> report;
    drop_own_slot(connection, metadata, report);
    drop_own_publication(connection, metadata.publication, metadata.publication_made,
                         metadata.publication_oid, report);
    if (metadata.inserts != InsertsMetadata{}) {
      drop_own_publication(connection, inserts_publication_name(metadata.publication), metadata.inserts.made,
                           metadata.inserts.oid, report);
    }
    for (const std::string& name : TemporaryPublication::drop_abandoned(connection)) {
      report.push_back("dropped publication " + name);
    }
    return report;
  }

 private:
  std::unique_ptr<Connection> exchange_lag_connection(std::unique_ptr<Connection> connection) {
    const Lock lock(mutex_);
    return std::exchange(lag_connection_, std::move(connection));
  }

  static SourceLag lag_over(Connection& connection, const Checkpoint& checkpoint) {
    const std::string slot_name = SourceMetadata::from(checkpoint.source).slot;
    const std::optional<Slot> slot = load_slot(connection, slot_name);
    const Lsn end = wal_end(connection);
    const auto bytes_since = [&](Lsn lsn) { return end.value - std::min(lsn, end).value; };
    SourceLag lag;
    if (checkpoint.position && !checkpoint.snapshot_only)
      lag.behind_bytes = bytes_since(Lsn::of(checkpoint.position->text));
    if (slot && slot->restart) lag.retained_bytes = bytes_since(*slot->restart);
    if (slot) lag.room_bytes = slot->room_bytes;
    lag.wait = find_slot_wait(connection, slot_name);
    return lag;
  }

  void check_same_database(const SourceMetadata& metadata, const std::stop_token& stop) const {
    if (metadata.system_id.empty()) return;
    Connection replication(settings_.source, Connection::Mode::replication, stop);
    const ServerIdentity server = identify_server(replication);
    if (server.system_id == metadata.system_id && server.database == metadata.database) return;
    throw Failure(
        fmt::format("the stored state belongs to database {} of cluster {}, and this is {} of {}",
                    metadata.database, metadata.system_id, server.database, server.system_id),
        "point the configuration at that database; if it is gone, delete the state topics or file yourself");
  }

  void drop_own_slot(Connection& connection, const SourceMetadata& metadata,
                     std::vector<std::string>& report) const {
    const std::string& name = metadata.slot.empty() ? settings_.source.slot : metadata.slot;
    if (!load_slot(connection, name)) return;
    const std::string statement = fmt::format("SELECT pg_drop_replication_slot({});", sql::text(name));
    if (!metadata.slot_made) {
      report.push_back(fmt::format(
          "left slot {}, which this pipeline did not make; it keeps log on disk until: {}", name, statement));
      return;
    }
    if (take_over_slot(connection, name)) connection.query(statement);
    report.push_back("dropped slot " + name);
  }

  const Settings& settings_;
  const MakeColumnRules make_column_rules_;
  const Retention retention_;
  bool has_begun_ = false;
  Mutex mutex_;
  std::unique_ptr<Connection> lag_connection_ GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<SourceConnector> make_connector(const Settings& settings, bool can_resume,
                                                MakeColumnRules make_column_rules) {
  configured_start(settings.source);
  Retention retention = can_resume ? Retention::permanent : Retention::temporary;
  if (settings.snapshot.mode == SnapshotMode::only) retention = Retention::none;
  return std::make_unique<PostgresConnector>(settings, std::move(make_column_rules), retention);
}

}  // namespace tailrace::postgres
