#include "mysql/mysql_source.h"

#include <algorithm>
#include <functional>
#include <utility>
#include "base/log.h"
#include "connector/stored_definition.h"
#include "mysql/backfill/catalog_watch.h"
#include "mysql/backfill/table_reader.h"
#include "mysql/catalog/fingerprint.h"
#include "mysql/client/errors.h"
#include "mysql/log/alteration_scan.h"
#include "mysql/log/binlog_reader.h"
#include "mysql/preflight/replaced_tables.h"
#include "mysql/snapshot/snapshot.h"

namespace tailrace::mysql {

MysqlSource::MysqlSource(const Settings& settings, std::atomic<std::uint64_t>& zero_dates,
                         std::stop_token stop)
    : settings_(settings),
      stop_(std::move(stop)),
      catalog_(settings.source, stop_),
      charsets_(catalog_.flavor(), [this](const std::string& sql) { return catalog_.query(sql); }),
      codec_{catalog_.flavor(), charsets_, zero_dates},
      log_server_(catalog_, preflight_.server, codec_, settings.source.server_id, stop_) {
  end_closed_sessions(catalog_);
  catalog_.shorten_lock_waits(shared_.lock_patience());
}

SourceReport MysqlSource::check(const State* state) {
  preflight_ = run_preflight(catalog_, settings_, state, codec_, stop_);
  SourceReport report{preflight_.findings, preflight_.plan.schemas};
  if (state) report.replaced = find_replaced_tables(catalog_, preflight_, *state, stop_);
  return report;
}

void MysqlSource::recall_memos(const State& state) {
  for (const TableName& name : preflight_.plan.locked) {
    const Fingerprint& last = state.tables().at(name).fingerprint;
    if (!Memo::of(last).lacks_columns) continue;
    for (const Fingerprint::Column& column : last.columns) memory_.readable[name].push_back(column.name);
  }
  if (!state.checkpoint.position || settings_.format.fillers) return;
  const LogPosition position = LogPosition::of(*state.checkpoint.position);
  for (const auto& [name, table] : state.tables()) {
    const Memo memo = Memo::of(table.fingerprint);
    if (table.fingerprint.columns.empty() || memo.needs_search ||
        (!memo.searched_until.empty() && !position.contains(LogPosition::of({memo.searched_until}))))
      memory_.old_zero_keys.insert(name);
  }
}

std::vector<TablePtr> MysqlSource::discover(const State& state) {
  // The stream can do without a table's definition, but a snapshot cannot.
  const auto is_needed_but_locked = [&](const auto& entry) {
    const auto stored = state.tables().find(entry.first);
    return entry.second.is_locked &&
           (!state.checkpoint.position || (stored != state.tables().end() && stored->second.snapshot));
  };
  for (;; check_stop(stop_)) {
    preflight_ = run_preflight(catalog_, settings_, &state, codec_, stop_);
    if (std::ranges::none_of(preflight_.catalog.entries(), is_needed_but_locked)) break;
    log::warning("a table is locked, so its definition cannot be read; trying again");
  }
  SourceReport report{preflight_.findings, preflight_.plan.schemas};
  heed(report.findings);
  recall_memos(state);

  if (!settings_.topics.schema_changes.empty()) definitions_->keep_outlines();
  // A table with no stored definition begins with the catalog's.
  if (state.checkpoint.position) {
    for (const auto& [name, table] : state.tables()) definitions_->add(name, table.definition);
  }
  for (const TablePtr& table : report.tables) definitions_->add(table->name, table->definition);
  for (const auto& [name, captured] : preflight_.plan.captured) {
    definitions_->complete_outline(*captured.table, hides_any_column(settings_.tables));
    // Without a stored fingerprint, only the log can show that a column got its present type in the backlog.
    const auto stored = state.tables().find(name);
    if (stored == state.tables().end() || !stored->second.fingerprint.columns.empty())
      schema_changes_.add(*captured.table);
  }
  shared_.publish(preflight_.plan.captured);
  backlog_end_ = preflight_.early.log_end;
  std::erase_if(report.tables,
                [&](const TablePtr& table) { return preflight_.plan.found_later.contains(table->name); });
  return std::move(report.tables);
}

// The stream will not see the statements between the preflight and a position that is taken after it. If the
// search for them is slow or fails, the stream does without the early catalog.
void MysqlSource::forget_altered_before(const FilePlace& end) {
  EarlyCatalog& early = preflight_.early;
  if (early.tables.empty() || !early.log_end.is_before(end)) return;
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  const auto goes_on = [&](const FilePlace& place) {
    return place.is_before(end) && Clock::now() < deadline;
  };
  const auto forget = [&](const Alteration& alteration) {
    early.tables.erase(log_server_.normal_table(alteration.table));
    early.tables.erase(log_server_.normal_table(alteration.new_name));
  };
  try {
    scan_alterations(catalog_, {.place = early.log_end}, goes_on, forget, stop_);
    if (Clock::now() < deadline) return;
  } catch (const Error& error) {
    log::debug("cannot search the binlog for recent statements: {}", error.what());
  }
  early.tables.clear();
}

Position MysqlSource::begin_log() {
  LogPosition end = load_log_status(catalog_, preflight_.server).end;
  learn_history(catalog_, end);
  forget_altered_before(end.place);
  return end.stored();
}

void MysqlSource::attach(Checkpoint& checkpoint, const std::function<void()>& /*save*/) {
  const std::string key(took_over_key);
  if (checkpoint.resync) checkpoint.source.erase(key);
  const auto start = checkpoint.position || checkpoint.resync
                         ? std::nullopt
                         : configured_start(settings_.source, catalog_.server());
  if (start) checkpoint.position = start->stored();
  if (!settings_.source.already_sent) return;
  if (start) checkpoint.source[key] = catalog_.server();
  if (checkpoint.source.contains(key) && checkpoint.source.at(key) == catalog_.server())
    sent_ = SentChanges(*settings_.source.already_sent);
}

std::unique_ptr<Snapshot> MysqlSource::open_snapshot() {
  // A pipeline that only takes a snapshot may not be allowed to read the binlog. It needs no proof, since a
  // single session is consistent without one.
  FindWritten proof;
  if (settings_.snapshot.mode != SnapshotMode::only)
    proof = std::bind_front(&MysqlSource::find_written, this);
  auto snapshot = std::make_unique<MysqlSnapshot>(catalog_, preflight_.server, preflight_.plan.to_read,
                                                  codec_, settings_.snapshot.workers, proof, stop_);
  if (proof) forget_altered_before(LogPosition::of(snapshot->position()).place);
  return snapshot;
}

std::set<TableName> MysqlSource::find_written(const LogPosition& from, const LogPosition& until) {
  // This reads ahead of the stream, so it must not move the stream's definitions on.
  const std::unique_ptr<LogReader> log =
      open_binlog(from.stored(), until.stored(), std::make_shared<KnownDefinitions>(), {});
  for (std::set<TableName> written;; check_stop(stop_)) {
    const LogEvent event = log->next(wait_slice);
    if (event.kind == LogEvent::Kind::finished) return written;
    if (event.kind == LogEvent::Kind::change) written.insert(event.change->table->name);
    if (event.kind == LogEvent::Kind::stale) written.insert(*event.table);
  }
}

std::unique_ptr<LogReader> MysqlSource::open_log(const Position& from, const std::optional<Position>& until) {
  return open_binlog(from, until, definitions_, preflight_.early);
}

std::unique_ptr<LogReader> MysqlSource::open_binlog(const Position& from,
                                                    const std::optional<Position>& until,
                                                    std::shared_ptr<KnownDefinitions> definitions,
                                                    EarlyCatalog early) {
  LoggedTables tables(log_server_, TableSelection(settings_.tables), preflight_.plan.keys, &shared_);
  tables.use_definitions(std::move(definitions), backlog_end_);
  tables.use_rules(settings_.tables);
  tables.use_early_catalog(std::move(early));
  tables.use_types(schema_changes_);
  tables.use_memory(memory_);
  tables.cascades().begin_with(preflight_.plan.foreign_keys, log_server_.log_end());
  if (!settings_.topics.schema_changes.empty()) tables.report_statements();
  auto reader = std::make_unique<BinlogReader>(log_server_, std::move(tables), LogPosition::of(from),
                                               until ? std::optional(LogPosition::of(*until)) : std::nullopt);
  reader->recognise(sent_);
  return reader;
}

std::unique_ptr<TableReader> MysqlSource::open_table_reader() {
  std::unique_ptr<Connection> connection = catalog_.open_another(stop_, Connection::Use::bulk);
  // A job that lost its connection goes on in the same attempt, and its old session may still hold a lock.
  end_closed_sessions(*connection);
  std::map<TableName, ColumnNames> keys = preflight_.plan.keys;
  const std::shared_ptr<const SharedCatalog::Tables> captured = shared_.captured();
  for (const auto& [name, table] : *captured) keys[name] = table.key;
  return std::make_unique<MysqlTableReader>(std::move(connection), codec_.zero_dates, std::move(keys), stop_);
}

std::unique_ptr<TableWatch> MysqlSource::watch_tables() {
  return std::make_unique<CatalogWatch>(catalog_.open_another(stop_), codec_.zero_dates, settings_,
                                        preflight_, shared_, stop_);
}

}  // namespace tailrace::mysql
