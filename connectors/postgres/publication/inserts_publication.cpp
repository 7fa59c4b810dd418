#include "postgres/publication/inserts_publication.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "connector/transient_outage.h"
#include "postgres/catalog/server.h"
#include "postgres/client/sql.h"

namespace tailrace::postgres {
namespace {

// The id that the next transaction will get. A snapshot's xmax can be lower than the ids of open
// transactions, and age() counts from the next id without taking one, which a standby could not.
std::string next_transaction_id(Connection& connection) {
  return connection.query("SELECT x::text::int8 + age(x::xid) FROM pg_snapshot_xmax(pg_current_snapshot()) x")
      .first()
      .text(0);
}

bool have_ended_before(Connection& connection, const std::string& xid) {
  const std::string query = "SELECT pg_snapshot_xmin(pg_current_snapshot()) >= " + sql::text(xid) + "::xid8";
  return connection.query(query).first().text(0) == "t";
}

bool end_soon_before(Connection& connection, const std::string& xid) {
  for (const auto deadline = Clock::now() + std::chrono::seconds(1); !have_ended_before(connection, xid);) {
    if (Clock::now() >= deadline) return false;
    sleep_for(Milliseconds(20), connection.stop());
  }
  return true;
}

// One that was altered counts as another, since it may have had another name for a while.
bool is_stored_one(const std::optional<Publication>& publication, const InsertsMetadata& stored) {
  return publication && std::to_string(publication->oid) == stored.oid &&
         publication->revision == stored.revision;
}

void make_own(Connection& connection, const std::string& name, std::optional<Publication>& publication) {
  if (publication && publication->has_only_inserts) return;
  connection.query(publication ? publish_inserts_sql(name)
                               : create_publication_sql(name, {}, connection.server_version(), true));
  log::info("{} publication {}, for inserts alone", publication ? "restored" : "created", name);
  publication = load_publication(connection, name);
  if (!publication) throw Outage("publication " + name + " was dropped as soon as it was made");
}

}  // namespace

void find_inserts_publication(Connection& connection, Publishing& publishing, const InsertsMetadata& stored,
                              bool may_create) {
  Publishing::Inserts& inserts = publishing.inserts;
  inserts = {.publication = load_publication(connection, publishing.inserts_name())};
  const std::optional<Publication>& found = inserts.publication;
  const bool is_ours =
      found ? stored.made && found->owned && (stored.oid.empty() || stored.oid == std::to_string(found->oid))
            : may_create;
  inserts.by = is_ours ? Publishing::By::tailrace : Publishing::By::owner;
  if (!is_stored_one(found, stored)) return;
  inserts.is_read = !stored.from.empty();
  if (!inserts.is_read && !stored.awaited_xid.empty() && !have_ended_before(connection, stored.awaited_xid))
    inserts.awaited_xid = stored.awaited_xid;
}

Findings check_inserts_publication(const Publishing& publishing) {
  const std::optional<Publication>& inserts = publishing.inserts.publication;
  if (!inserts) return {};
  const std::string name = publishing.inserts_name();
  if (publishing.inserts.by == Publishing::By::owner && !inserts->has_only_inserts) {
    return {Finding::problem(
        fmt::format("publication {} is read for append-only tables, and must publish only inserts", name),
        publish_inserts_sql(name) + " or, if it has another use, choose another source.publication")};
  }
  if (!publishing.publication) return {};
  // The server would send the rows that either filter passes, and refuses two column lists.
  const auto is_narrowed = [](const PublishedPart& part) { return part.is_filtered || part.columns; };
  for (const auto& [table, part] : inserts->tables) {
    const auto other = publishing.publication->tables.find(table);
    if (other == publishing.publication->tables.end() || !(is_narrowed(part) || is_narrowed(other->second)))
      continue;
    return {Finding::problem(
        fmt::format("{} is in both of the publications {} and {}, with a row filter or a column list",
                    table.dotted(), publishing.name, name),
        drop_from_publication_sql(name, table))};
  }
  return {};
}

void attach_inserts_publication(Connection& connection, Publishing& publishing, InsertsMetadata& stored,
                                bool is_before_slot) {
  Publishing::Inserts& inserts = publishing.inserts;
  const bool is_ours = inserts.by == Publishing::By::tailrace;
  if (is_ours) make_own(connection, publishing.inserts_name(), inserts.publication);
  if (!inserts.publication) {
    stored = {};
    return;
  }
  if (!is_stored_one(inserts.publication, stored)) {
    stored = {.made = is_ours,
              .oid = std::to_string(inserts.publication->oid),
              .revision = inserts.publication->revision,
              .awaited_xid = next_transaction_id(connection)};
  }
  if (is_before_slot) {
    stored.from = Lsn{}.text();
  } else if (!stored.from.empty()) {
    // After a failover, the log may end before a position that was taken on the old primary.
    stored.from = std::min(Lsn::of(stored.from), reachable_wal_end(connection)).text();
  } else if (end_soon_before(connection, stored.awaited_xid)) {
    stored.from = reachable_wal_end(connection).text();
  }
  inserts.is_read = !stored.from.empty();
  if (inserts.is_read) stored.awaited_xid.clear();
  inserts.awaited_xid = stored.awaited_xid;
}

void reload_inserts_publication(Connection& connection, Publishing& publishing) {
  if (publishing.inserts.by == Publishing::By::nobody) return;
  std::optional<Publication>& known = publishing.inserts.publication;
  std::optional<Publication> now = load_publication(connection, publishing.inserts_name());
  const bool is_same =
      now && known ? now->oid == known->oid && now->revision == known->revision : !now && !known;
  known = std::move(now);
  if (!is_same || !check_inserts_publication(publishing).empty()) {
    throw TransientOutage(fmt::format("publication {} was {}", publishing.inserts_name(),
                                      known ? "made or altered" : "dropped"));
  }
}

void check_inserts_still_wait(Connection& connection, const Publishing& publishing) {
  const std::string& xid = publishing.inserts.awaited_xid;
  if (xid.empty() || !have_ended_before(connection, xid)) return;
  throw TransientOutage(
      fmt::format("publication {} can now be read, which takes a new connection", publishing.inserts_name()));
}

}  // namespace tailrace::postgres
