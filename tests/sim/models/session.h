#pragma once

#include <array>
#include <stop_token>

#include "config/table_selection.h"
#include "connector/source.h"
#include "sim/models/database.h"
#include "sim/runtime/hazards.h"

// What the parts of the model source share.
namespace tailrace::sim {

Position position_at(std::size_t entries);
std::size_t entries_before(const Position& position);

// A connection to one host of the database.
class Connection {
 public:
  // Throws Outage unless the host is up.
  Connection(SimulatedRuntime& own_runtime, Hazards& own_hazards, Database& own_database, std::size_t host,
             std::stop_token own_stop);

  Connection open_another() const;

  // One round trip. Throws Outage if the connection has ended, or the host no longer has the writes.
  template <typename Effect>
  auto query(std::string_view point, const Effect& effect) const {
    return hazards.call(point, stop, [&] {
      check_current();
      return effect();
    });
  }

  // Throws Outage if the connection has ended. If the host is silent, that takes 10 s to find out.
  void check_open() const;
  void check_current() const;
  // False after a failover that left the host running.
  bool is_current() const { return database.primary == host_; }

  // Waits inside a query until `holds`, which can change when a transaction ends.
  void await(const std::function<bool()>& holds) const;

  SimulatedRuntime& runtime;
  Hazards& hazards;
  Database& database;
  const std::stop_token stop;

 private:
  const std::size_t host_;
  const int restarts_;
};

// The shape of `definition`, which may be an old one, as a source makes it today.
TableSchema schema_of(const Database& database, const Definition& definition);

// Makes one change at a time, and owns what it points to.
class ChangeBuilder {
 public:
  // In the source block, `stamp` tells which write an event is. Reads have 0.
  static const SourceInfo& source_info();

  Change& blank(Operation operation, TablePtr table, Stamp stamp, std::int64_t time_us);
  Change& read(TablePtr table, const Definition& definition, const StoredRow& row, std::int64_t time_us);
  Change& logged(TablePtr table, const Write& write, std::int64_t time_us);

 private:
  struct Cells {
    std::vector<Value> values;
    std::string note;
    std::string secret;

    Row fill(const Definition& definition, const StoredRow& row);
  };

  Cells before_;
  Cells after_;
  std::array<Value, 1> origin_;
  Change change_;
};

// What one attempt's connections know of each other.
struct Session {
  TableSelection selection;
  std::map<TableName, int> discovered;   // The tables' ids.
  std::map<int, TableName> known_names;  // By id: the name under which each table was last stored or logged.
  // The entries that the log reader has begun.
  std::size_t streamed_from = 0;
  std::size_t streamed_to = 0;
};

std::unique_ptr<LogReader> open_model_log(Connection connection, Session& session, std::size_t from,
                                          std::optional<std::size_t> until);
std::unique_ptr<Snapshot> open_model_snapshot(Connection connection, const Session& session);
// `session` is null in a process that does not follow the log.
std::unique_ptr<TableReader> open_model_table_reader(Connection connection, const Session* session);

}  // namespace tailrace::sim
