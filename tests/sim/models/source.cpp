#include "sim/models/source.h"

#include <algorithm>

#include "failover/host_list.h"
#include "sim/models/session.h"

namespace tailrace::sim {
namespace {

// `just_published` are the tables that the log did not carry until a moment ago.
std::vector<TablePtr> list_tables(const Database& database, const TableSelection& selection,
                                  const TableStates& stored, const std::set<TableName>& just_published) {
  std::vector<TablePtr> tables;
  for (const auto& [name, table] : database.tables()) {
    if (!selection.selects(name)) continue;
    TableSchema schema = schema_of(database, *table.definition);
    if (database.style == Database::Style::postgres) {
      schema.parts.push_back({fmt::format("partition/{}", table.storage), false});
      if (table.membership != 0) schema.parts.push_back({fmt::format("member/{}", table.membership), true});
      schema.missed_changes =
          stored.contains(name) && (table.membership == 0 || just_published.contains(name));
    }
    tables.push_back(std::make_shared<const TableSchema>(std::move(schema)));
  }
  return tables;
}

class ModelWatch final : public TableWatch {
 public:
  ModelWatch(Connection connection, const TableSelection& selection)
      : connection_(std::move(connection)), database_(connection_.database), selection_(selection) {}

  std::optional<std::vector<TablePtr>> look(const TableStates& stored) override {
    connection_.check_open();
    if (!connection_.is_current()) return std::nullopt;
    return connection_.query("watch.look", [&]() -> std::optional<std::vector<TablePtr>> {
      if (!has_news(stored)) return std::nullopt;
      const std::set<TableName> added =
          database_.publish([&](const TableName& name) { return selection_.selects(name); });
      return list_tables(database_, selection_, stored, added);
    });
  }

  void capture() override {}

 private:
  bool has_news(const TableStates& stored) {
    std::map<TableName, std::string> present;
    for (const auto& [name, table] : stored) {
      if (table.is_captured()) present.emplace(name, table.id);
    }
    const bool has_changed = std::exchange(revision_, database_.catalog_revision()) != revision_;
    if (database_.style == Database::Style::postgres)
      return std::exchange(present_, present) != present || has_changed;
    std::map<TableName, std::string> listed;
    for (const auto& [name, table] : database_.tables()) {
      if (selection_.selects(name)) listed.emplace(name, "");
    }
    return listed != present || has_changed;
  }

  const Connection connection_;
  Database& database_;
  const TableSelection& selection_;
  Stamp revision_ = -1;
  std::map<TableName, std::string> present_;
};

class ModelSource final : public Source {
 public:
  ModelSource(Connection connection, const Settings& settings)
      : connection_(std::move(connection)),
        database_(connection_.database),
        session_{TableSelection(settings.tables)} {}

  std::vector<TablePtr> discover(const State& state) override {
    return connection_.query("source.discover", [&] {
      std::vector<TablePtr> tables = list_tables(database_, session_.selection, state.tables(), {});
      for (const TablePtr& table : tables)
        session_.discovered[table->name] = database_.find(table->name)->definition->id;
      for (const auto& [name, table] : state.tables()) {
        if (table.is_captured() && !table.id.empty()) session_.known_names.emplace(std::stoi(table.id), name);
      }
      return tables;
    });
  }

  void attach(Checkpoint& checkpoint, const std::function<void()>& save) override {
    if (database_.style != Database::Style::postgres) return;
    checkpoint.source["publication"] = "made";
    save();
    connection_.query("source.publish", [&] {
      database_.publish([&](const TableName& name) {
        const auto found = session_.discovered.find(name);
        return found != session_.discovered.end() && found->second == database_.find(name)->definition->id;
      });
    });
  }

  std::unique_ptr<Snapshot> open_snapshot() override {
    await_unpublished_writes();
    return open_model_snapshot(connection_.open_another(), session_);
  }

  Position begin_log() override {
    await_unpublished_writes();
    return log_end();
  }

  Position log_end() override {
    return connection_.query("source.log-end", [&] { return position_at(database_.log().size()); });
  }

  std::unique_ptr<LogReader> open_log(const Position& from, const std::optional<Position>& until) override {
    return open_model_log(connection_.open_another(), session_, entries_before(from),
                          until ? std::optional(entries_before(*until)) : std::nullopt);
  }

  std::unique_ptr<TableReader> open_table_reader() override {
    return open_model_table_reader(connection_.open_another(), &session_);
  }

  std::unique_ptr<TableWatch> watch_tables() override {
    return std::make_unique<ModelWatch>(connection_.open_another(), session_.selection);
  }

 private:
  // Making a slot waits for the open transactions, which may have written before their tables were published.
  void await_unpublished_writes() const {
    if (database_.style != Database::Style::postgres) return;
    connection_.await([&, last = database_.last_transaction()] { return database_.has_ended_through(last); });
  }

  const Connection connection_;
  Database& database_;
  Session session_;
};

// Opens a connection to the host that `source` names.
using Connect = std::function<Connection(const SourceSettings& source, std::stop_token stop)>;

class ModelHost final : public SourceConnector {
 public:
  ModelHost(const Settings& settings, Connect connect) : settings_(settings), connect_(std::move(connect)) {}

  const SourceInfo& info() const override { return ChangeBuilder::source_info(); }

  std::unique_ptr<Source> connect(std::stop_token stop) override {
    return std::make_unique<ModelSource>(connect_(settings_.source, std::move(stop)), settings_);
  }

  std::unique_ptr<TableReader> open_table_reader(const State& /*state*/, std::stop_token stop) override {
    return open_model_table_reader(connect_(settings_.source, std::move(stop)), nullptr);
  }

  bool is_at_or_past(const Position& position, const Position& other) const override {
    return entries_before(position) >= entries_before(other);
  }

  SourceReport check(const State* state, const std::stop_token& stop) override {
    return {.tables = connect(stop)->discover(state != nullptr ? *state : State())};
  }

  SourceLag lag(const Checkpoint& /*checkpoint*/, const std::stop_token& /*stop*/) override { return {}; }

  std::vector<std::string> drop(const Checkpoint& /*checkpoint*/, const std::stop_token& stop) override {
    connect_(settings_.source, stop).database.publish([](const TableName&) { return false; });
    return {"unpublished every table"};
  }

 private:
  const Settings& settings_;
  const Connect connect_;
};

class ModelProbe final : public RoleProbe {
 public:
  ModelProbe(Connection connection, std::size_t host) : connection_(std::move(connection)), host_(host) {}

  ServerRole ask() override {
    return connection_.hazards.call("probe.ask", connection_.stop, [&] {
      connection_.check_open();
      const Database::Host& host = connection_.database.hosts.at(host_);
      return ServerRole{host.claims_primary ? ServerRole::Kind::primary : ServerRole::Kind::standby,
                        fmt::format("{}/{}", host_, host.restarts)};
    });
  }

 private:
  const Connection connection_;
  const std::size_t host_;
};

}  // namespace

std::unique_ptr<SourceConnector> make_model_source(const Settings& settings, SimulatedRuntime& runtime,
                                                   Hazards& hazards, Database& database) {
  const Connect connect = [&](const SourceSettings& source, std::stop_token stop) {
    return Connection(runtime, hazards, database, source.port, std::move(stop));
  };
  return connect_to_hosts(
      settings,
      {.make_connector = [connect](const Settings& own) { return std::make_unique<ModelHost>(own, connect); },
       .open_probe =
           [connect](const SourceSettings& source, std::stop_token stop) {
             return std::make_unique<ModelProbe>(connect(source, std::move(stop)), source.port);
           },
       .check_standby = [](const auto&...) { return Findings(); }});
}

}  // namespace tailrace::sim
