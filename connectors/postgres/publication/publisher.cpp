#include "postgres/publication/publisher.h"

#include <algorithm>
#include <functional>

#include "base/log.h"
#include "postgres/client/errors.h"
#include "postgres/client/sql.h"
#include "postgres/publication/replica_identity.h"

namespace tailrace::postgres {
namespace {

// Lists the tables with a lock that conflicts with ALTER PUBLICATION's, and whether only autovacuum holds it.
// Autovacuum, whose sessions have no role, gives way to a statement that has waited for deadlock_timeout,
// unless it is preventing a wraparound.
constexpr const char* conflicts_query = R"(
  SELECT relation, bool_and(a.pid IS NOT NULL AND usesysid IS NULL
    AND current_setting('deadlock_timeout')::interval <= '3 s'
    AND age(relfrozenxid) < current_setting('autovacuum_freeze_max_age')::int
    AND mxid_age(relminmxid) < current_setting('autovacuum_multixact_freeze_max_age')::int) AS gives_way
  FROM pg_locks l JOIN pg_class c ON c.oid = relation LEFT JOIN pg_stat_activity a ON a.pid = l.pid
  WHERE locktype = 'relation' AND granted AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  GROUP BY relation)";

class Publisher {
 public:
  Publisher(Connection& connection, std::string name, PublishOutcome& outcome)
      : connection_(connection),
        name_(std::move(name)),
        version_(connection.server_version()),
        outcome_(outcome) {}

  void publish_all_changes(const std::vector<const CatalogTable*>& tables) {
    load_or_create();
    outcome_.publication = publication_.oid;
    publish(tables);
  }

  void publish_inserts(const std::vector<const CatalogTable*>& tables) {
    std::optional<Publication> found = load_publication(connection_, name_);
    if (!found || !found->has_only_inserts) throw Outage("publication " + name_ + " was dropped or altered");
    publication_ = std::move(*found);
    publish(tables);
  }

  void unpublish_unfit(const std::set<Oid>& suspects) {
    publication_ = load_publication(connection_, name_).value_or(Publication());
    for (const auto& [oid, member] : publication_.memberships) {
      // The table is checked again under the lock. If it has its key back by then, it stays, and needs no
      // repair.
      const auto is_unfit = [this, table = oid] {
        return !fits(load_tables(connection_, {&table, 1})[table]);
      };
      if (!suspects.contains(oid) || !drop(oid, member, is_unfit)) continue;
      log::warning(
          "took {} out of publication {}, which made its updates and deletes fail; `tailrace check FILE` "
          "says why",
          member.table.dotted(), name_);
    }
  }

 private:
  enum class Change : std::uint8_t { made, locked, outdated };

  void publish(const std::vector<const CatalogTable*>& tables) {
    std::set<Oid> wanted;
    for (const CatalogTable* table : tables) wanted.insert(table->oid);

    // Unwanted tables are dropped first, since their updates may be failing for as long as they are
    // published.
    for (const auto& [oid, member] : publication_.memberships) {
      if (!wanted.contains(oid)) drop(oid, member, [] { return true; });
    }
    set_options(tables);
    for (const CatalogTable* table : tables) {
      const bool comes_with_schema =
          !publication_.lists_whole_tables && publication_.tables.contains(table->name);
      if (!publication_.memberships.contains(table->oid) && !comes_with_schema) add(*table);
    }
    outcome_.has_altered = outcome_.has_altered || !outcome_.added.empty();
  }

  void load_or_create() {
    std::optional<Publication> found = load_publication(connection_, name_);
    if (!found) {
      connection_.query(create_publication_sql(name_, {}, version_));
      log::info("created publication {}", name_);
      found = load_publication(connection_, name_);
      if (!found) throw Outage("publication " + name_ + " was dropped as soon as it was made");
    }
    publication_ = std::move(*found);
  }

  // An adopted or upgraded publication may lack these options. They are set only when a table needs them,
  // since that causes a repair of every table.
  void set_options(const std::vector<const CatalogTable*>& tables) {
    const auto any_table = [&](const auto& needs) {
      return std::ranges::any_of(tables, [&](const CatalogTable* table) { return needs(*table); });
    };
    if (!publication_.via_root && any_table([](const CatalogTable& table) { return table.partitioned; })) {
      connection_.query(publish_via_root_sql(name_));
      outcome_.has_altered = true;
    }
    if (!publication_.stored_generated &&
        any_table([&](const CatalogTable& table) { return needs_generated_columns(table, version_); })) {
      connection_.query(publish_generated_sql(name_));
      publication_.stored_generated = outcome_.has_altered = true;
      log::info("publication {} now carries generated columns, since a replica identity has one", name_);
    }
  }

  bool drop(Oid oid, const Publication::Membership& member, const std::function<bool()>& is_due) {
    const Change change = alter(oid, drop_from_publication_sql(name_, member.table), [&] {
      return connection_.query(fmt::format("SELECT FROM pg_publication_rel WHERE oid = {}", member.oid))
                 .empty() &&
             is_due();
    });
    if (change == Change::locked && !publication_.has_only_inserts)
      outcome_.still_published.insert(member.table);
    return change == Change::made;
  }

  void add(const CatalogTable& table) {
    const Change change =
        alter(table.oid, add_to_publication_sql(name_, {table.name}), [&] { return is_still_fit(table); });
    if (change == Change::made) outcome_.added.insert(table.name);
    if (change == Change::locked) outcome_.locked.insert(table.name);
    if (change == Change::outdated) outcome_.changed.insert(table.name);
  }

  bool is_still_fit(const CatalogTable& planned) {
    const CatalogTable table = load_tables(connection_, {&planned.oid, 1})[planned.oid];
    return table.name == planned.name && fits(table);
  }

  bool fits(const CatalogTable& table) const {
    if (publication_.has_only_inserts) return true;
    return (publication_.stored_generated || !needs_generated_columns(table, version_)) &&
           std::ranges::none_of(table.leaves, [&](const CatalogLeaf& leaf) {
             return identity_obstacle(table, leaf, version_).has_value();
           });
  }

  Change alter(Oid table, const std::string& statement, const std::function<bool()>& is_right) {
    // Only the first few locked tables get the full wait, so that the total stays short.
    constexpr int patient_waits_max = 4;
    const Change change = try_once(statement, is_right, Milliseconds(waits_ < patient_waits_max ? 100 : 1));
    if (change != Change::locked) return change;
    ++waits_;
    if (!autovacuumed_) autovacuumed_ = find_autovacuumed();
    if (!autovacuumed_->contains(table)) return change;
    // Only one table in each call gets the long wait for autovacuum.
    autovacuumed_->clear();
    return try_once(statement, is_right, deadlock_timeout() + Milliseconds(500));
  }

  // Runs the statement, and commits only if `is_right` holds while the lock is held, because the name in the
  // statement may mean another table by now. Each table has its own transaction: waiting for one lock while
  // holding others could hold up DDL, and the writers queued behind it.
  Change try_once(const std::string& statement, const std::function<bool()>& is_right, Milliseconds wait) {
    Change change = Change::outdated;
    try {
      connection_.query(fmt::format("BEGIN; SET LOCAL lock_timeout = {}; {}", wait.count(), statement));
      if (is_right()) change = Change::made;
    } catch (const ServerError& error) {
      if (!error.is_lock_wait() && !error.is_catalog_race() && !error.is_wrong_table()) throw;
      log::debug("{} has to wait: {}", statement, error.what());
      if (error.is_lock_wait()) change = Change::locked;
    }
    connection_.query(change == Change::made ? "COMMIT" : "ROLLBACK");
    return change;
  }

  std::set<Oid> find_autovacuumed() {
    std::set<Oid> tables;
    for (const ResultRow& row : connection_.query(conflicts_query)) {
      if (row.flag("gives_way")) tables.insert(row.oid("relation"));
    }
    return tables;
  }

  Milliseconds deadlock_timeout() {
    const Result result =
        connection_.query("SELECT setting FROM pg_settings WHERE name = 'deadlock_timeout'");
    return Milliseconds(result.first().integer("setting"));
  }

  Connection& connection_;
  const std::string name_;
  const int version_;
  PublishOutcome& outcome_;
  Publication publication_;
  int waits_ = 0;
  std::optional<std::set<Oid>> autovacuumed_;  // Loaded when the first locked table is met.
};

}  // namespace

PublishOutcome publish_exactly(Connection& connection, const Publishing& publishing,
                               const std::map<TableName, CatalogTable>& tables) {
  const bool owns_first = publishing.by == Publishing::By::tailrace;
  std::vector<const CatalogTable*> first;
  std::vector<const CatalogTable*> second;
  for (const auto& [name, table] : tables) {
    if (!table.inserts_only) {
      first.push_back(&table);
    } else if (owns_first || !publishing.publication->tables.contains(name)) {
      second.push_back(&table);
    }
  }
  PublishOutcome outcome;
  if (owns_first) Publisher(connection, publishing.name, outcome).publish_all_changes(first);
  if (publishing.inserts.by == Publishing::By::tailrace && publishing.inserts.is_read)
    Publisher(connection, publishing.inserts_name(), outcome).publish_inserts(second);
  return outcome;
}

std::set<TableName> unpublish_unfit(Connection& connection, const std::string& name,
                                    const std::set<Oid>& suspects) {
  if (suspects.empty()) return {};
  PublishOutcome outcome;
  Publisher(connection, name, outcome).unpublish_unfit(suspects);
  return outcome.still_published;
}

Finding still_published_warning(const TableName& table, const std::string& publication) {
  return Finding::warning(
      fmt::format(
          "{} cannot be taken out of publication {} yet, since another session holds a lock on it; if "
          "it has no replica identity, its updates and deletes fail meanwhile",
          table.dotted(), publication),
      "end that session, or let it finish; pg_locks shows which it is");
}

std::set<TableName> find_locked(Connection& connection, const std::map<Oid, TableName>& tables) {
  if (tables.empty()) return {};
  for (const auto deadline = Clock::now() + std::chrono::seconds(1);;
       sleep_for(wait_slice, connection.stop())) {
    std::set<TableName> locked;
    for (const ResultRow& row : connection.query(conflicts_query)) {
      const auto table = tables.find(row.oid("relation"));
      if (table != tables.end() && !row.flag("gives_way")) locked.insert(table->second);
    }
    if (locked.empty() || Clock::now() >= deadline) return locked;
  }
}

}  // namespace tailrace::postgres
