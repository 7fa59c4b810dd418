#include "mysql/log/logged_tables.h"

#include <algorithm>
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "mysql/catalog/column_grants.h"
#include "mysql/client/errors.h"
#include "mysql/codec/snapshot_row_decoder.h"
#include "mysql/codec/values/temporal.h"
#include "mysql/log/event_stream.h"
#include "mysql/protocol/literals.h"

namespace tailrace::mysql {
namespace {

// CREATE INDEX or DROP INDEX, of any but the primary key.
bool is_about_an_index(const Statement& statement, const QueryEvent& query) {
  return statement.kind == Statement::Kind::define && !statement.creates_table &&
         !statement.edits.primary_key && Tokenizer(query).peek().is_any({"create", "drop"});
}

bool has_columns_of(const CatalogTable& table, const TableMap& map) {
  return std::ranges::equal(table.columns, map.columns,
                            [](const CatalogColumn& own, const MappedColumn& mapped) {
                              return own.name == mapped.name && own.nullable == mapped.nullable;
                            });
}

bool is_confirmed(const CatalogTable& table, const SharedCatalog::Tables& watched) {
  const auto seen = watched.find(table.name);
  return seen != watched.end() && seen->second.table->is_same_table(table);
}

}  // namespace

// The other tables' changes must not wait for one that is locked or damaged.
LoggedTables::Lookup LoggedTables::look_up(const TableName& name) {
  try {
    return {server_.table(name)};
  } catch (const ServerError& error) {
    if (!error.is_about_table() || !shared_) throw;
    const std::shared_ptr<const SharedCatalog::Tables> captured = shared_->captured();
    const auto seen = captured->find(name);
    Lookup lookup{.has_failed = true};
    if (seen != captured->end()) lookup.table = *seen->second.table;
    return lookup;
  }
}

// DDL need not be logged. So past its end, the early catalog counts only where the table map and the catalog
// watch agree with it.
std::optional<CatalogTable> LoggedTables::take_early(const TableMap& map, Entry& entry) {
  entry.assumed.reset();
  auto early = early_.tables.extract(entry.name);
  if (!early) return std::nullopt;
  CatalogTable& table = early.mapped();
  if (early_.log_end.is_before(transaction_end_)) {
    if (table.lacks_columns || !has_columns_of(table, map) ||
        (shared_ != nullptr && !is_confirmed(table, *shared_->captured())))
      return std::nullopt;
    entry.assumed = table;
  }
  return std::move(table);
}

bool LoggedTables::captures(const TableName& name) {
  if (!selects(name)) return false;
  if (keys_.contains(name)) return true;
  const auto [today, has_failed] = look_up(name);
  // The catalog watch reports these tables, and has their rows read once they can be.
  if (today ? !today->holds_rows() || (!today->transactional && today->keys.empty()) : has_failed)
    return false;
  // The log has the rows of every table, but a table that the account may not read is left out.
  if (today ? !reading_problem(*today, rule_for(name), {}) : !server_.denies(name)) return true;
  log::warning(
      "{} is left out: this account may not read it; fix: GRANT SELECT on {}, or list it under "
      "tables.exclude",
      name.dotted(), leaves_columns_out(rule_for(name)) ? "the columns that are sent" : "it");
  return false;
}

// The catalog does not list the columns that the account has no grant on, so they are found in the table map.
ColumnNames LoggedTables::find_unreadable(const TableMap& map, const CatalogTable& today) {
  ColumnNames unreadable;
  if (!today.lacks_columns) return unreadable;
  const TableRule rule = rule_for(today.name);
  for (const MappedColumn& column : map.columns) {
    if (std::ranges::count(today.columns, column.name, &CatalogColumn::name) > 0) continue;
    if (rule.leaves_out(column.name) || server_.denies_column(today.name, column.name))
      unreadable.push_back(column.name);
  }
  return unreadable;
}

ColumnNames LoggedTables::recall_unreadable(const TableMap& map) const {
  ColumnNames unreadable;
  const auto readable = memory_.readable.find(map.name);
  if (readable == memory_.readable.end()) return unreadable;
  for (const MappedColumn& column : map.columns) {
    if (std::ranges::count(readable->second, column.name) == 0) unreadable.push_back(column.name);
  }
  return unreadable;
}

void LoggedTables::check_old_key(const TableSchema& table, Row before) {
  const auto is_zero = [&](std::size_t i) { return before[i].kind() == Value::Kind::zero_date; };
  if (std::ranges::none_of(table.key, is_zero) || memory_.old_zero_keys.erase(table.name) == 0) return;
  Stale& stale = stale_.emplace_back();
  stale.table = table.name;
  stale.drift = {.reason = "its keys with zero dates had other bytes before the upgrade",
                 .is_schema_change = true};
}

void LoggedTables::warn_of_unreadable(const TableSchema& shape) const {
  for (const Column& column : shape.columns) {
    if (column.readable || rule_for(shape.name).leaves_out(column.name)) continue;
    log::warning(
        "the binlog has column {} of {}, which this account may not read, so it is left out; fix: list it "
        "under exclude_columns; or, if it is no secret, let the account select it, and run `tailrace "
        "backfill`",
        printable(column.name), shape.name.dotted());
  }
}

void LoggedTables::use_definitions(std::shared_ptr<KnownDefinitions> definitions, FilePlace backlog_end) {
  definitions_ = std::move(definitions);
  backlog_end_ = std::move(backlog_end);
}

// MariaDB sets a table's creation time at every ALTER. MySQL does so only when it rebuilds the table.
std::optional<std::int64_t> LoggedTables::altered_at_s(const CatalogTable& today) {
  const std::optional<DateTime> created = parse_datetime(today.created);
  if (!created || server_.codec().flavor != Flavor::mariadb) return std::nullopt;
  const Value time_us = microseconds_since_1970(*created);
  return time_us.kind() == Value::Kind::integer ? std::optional(time_us.integer() / 1'000'000) : std::nullopt;
}

// Whether the table may have been altered after the present transaction.
bool LoggedTables::may_be_newer(const CatalogTable& today) {
  if (const auto altered_s = altered_at_s(today)) return *altered_s >= transaction_time_s_;
  return !backlog_end_.file.empty() && !backlog_end_.is_before(transaction_end_);
}

// The same, but within one second, where the times cannot tell, it looks at the log.
bool LoggedTables::is_newer(const CatalogTable& today) {
  return altered_at_s(today) == transaction_time_s_ ? is_altered_soon(today.name) : may_be_newer(today);
}

// Reads ahead, through a few seconds' worth of the log, for a statement that alters the table.
bool LoggedTables::is_altered_soon(const TableName& name) {
  constexpr std::int64_t ahead_s = 5;
  EventStream ahead(server_.read_again(transaction_end_), {.place = transaction_end_});
  std::string scratch;
  std::string text;
  while (!ahead.ended()) {
    const Event* event = ahead.next(Clock::now() + wait_slice);
    const EventRole role = event ? event->role() : EventRole::nothing;
    if (role == EventRole::group_end && event->time_s > transaction_time_s_ + ahead_s) break;
    if (role != EventRole::statement) continue;
    QueryEvent query = parse_query(*event, scratch);
    const Statement statement = read_statement(query, text);
    if (statement.kind != Statement::Kind::write && std::ranges::count(statement.tables, name) > 0)
      return true;
  }
  return false;
}

void LoggedTables::note_transaction(const FilePlace& end, std::int64_t time_us) {
  transaction_end_ = end;
  transaction_time_s_ = time_us / 1'000'000;
}

void LoggedTables::catch_up_with_watch() {
  revision_seen_ = shared_->revision();
  const std::shared_ptr<const SharedCatalog::Tables> captured = shared_->captured();
  std::erase_if(entries_, [&](const auto& entry) {
    const Entry& known = entry.second;
    return !known.captured || (known.lacks_catalog && captured->contains(known.name)) ||
           (known.assumed && !is_confirmed(*known.assumed, *captured));
  });
  for (const auto& [name, seen] : *captured) {
    cascades_.watch(name);
    if (seen.table->foreign_keys) cascades_.retry_if_hidden(name);
  }
}

// The key of a name's records so far. It says nothing of a later table that came and went under that name.
ColumnNames LoggedTables::known_key(const TableName& name, bool is_gone) const {
  const auto known = keys_.find(name);
  return known == keys_.end() || (is_gone && reused_.contains(name)) ? ColumnNames() : known->second;
}

LoggedTables::Entry& LoggedTables::entry_for(std::string_view body) {
  if (shared_ && shared_->revision() != revision_seen_) catch_up_with_watch();
  const std::string_view name_bytes = table_map_name_bytes(body);
  if (const auto found = entries_.find(name_bytes); found != entries_.end()) return found->second;
  Entry entry{.name = server_.normal_table(parse_table_map_name(body).name)};
  entry.captured = captures(entry.name);
  return entries_.emplace(name_bytes, std::move(entry)).first->second;
}

std::shared_ptr<const LoggedTables::Decoding> LoggedTables::decoding_for(const Event& event) {
  const std::string_view body = event.body;
  Entry& entry = entry_for(body);
  const std::string_view shape = parse_table_reference(body).rest;
  const bool has_expired = entry.overruled && !may_be_newer(*entry.overruled);
  const bool is_same = entry.map == shape && entry.year_has_sign == event.year_has_sign;
  if (!entry.captured || (is_same && !has_expired)) return entry.decoding;

  const CodecContext codec = server_.codec();
  TableMap map = parse_table_map(body, codec.flavor, event.year_has_sign);
  map.name = entry.name;
  std::optional<CatalogTable> early = take_early(map, entry);
  Lookup lookup = early ? Lookup{std::move(early)} : look_up(entry.name);
  std::optional<CatalogTable>& today = lookup.table;
  if (today && (!today->holds_rows() || (today->lacks_columns && today->columns.empty()))) today.reset();
  std::optional<bool> today_is_newer;
  TableDefinition definition =
      definitions_->describe(map, today ? &*today : nullptr, known_key(entry.name, !today), [&] {
        if (lookup.has_failed) return true;  // The log knows better than what was last seen.
        if (!today_is_newer) today_is_newer = is_newer(*today);
        return *today_is_newer;
      });
  entry.overruled = today_is_newer == true ? today : std::nullopt;
  if (today) definition.unreadable = find_unreadable(map, *today);
  entry.lacks_catalog = !today && lookup.has_failed;
  if (entry.lacks_catalog) definition.unreadable = recall_unreadable(map);
  entry.decoding = std::make_shared<Decoding>(BinlogRowDecoder(map, definition, codec), map.columns.size(),
                                              memory_.old_zero_keys.contains(entry.name));
  entry.map = shape;
  entry.year_has_sign = event.year_has_sign;
  warn_of_unreadable(*entry.decoding->decoder.schema());
  ColumnNames& key = keys_[entry.name];
  if (!entry.decoding->decoder.schema()->key.empty()) {
    key = entry.decoding->decoder.schema()->key_names();
    reused_.erase(entry.name);
  }
  return entry.decoding;
}

Statement LoggedTables::read_statement(QueryEvent& query, std::string& text) {
  // The text is in the client's character set. It is converted before it is parsed, since in some character
  // sets the second byte of a character can look like a quote or a backslash.
  query.text = text = server_.codec().charsets.of_text(query.client_collation)->to_catalog_text(query.text);
  query.from_mariadb = server_.codec().flavor == Flavor::mariadb;
  Statement statement = classify_statement(query);
  for (TableName& name : statement.tables) name = server_.normal_table(name);
  if (statement.kind == Statement::Kind::drop_database) statement.name = server_.normal_name(statement.name);
  for (TableName& name : statement.mentioned) name = server_.normal_table(name);
  for (Alteration& alteration : statement.alterations) {
    alteration.table = server_.normal_table(alteration.table);
    alteration.new_name = server_.normal_table(alteration.new_name);
    if (alteration.original) alteration.original = server_.normal_table(*alteration.original);
  }
  std::erase_if(statement.alterations, [](const Alteration& alteration) {
    return is_system_database(alteration.table.schema) && is_system_database(alteration.new_name.schema);
  });
  return statement;
}

LoggedTables::Consequences LoggedTables::follow_statement(QueryEvent query, bool takes_effect) {
  Consequences result;
  Statement statement = read_statement(query, result.text);
  result.truncated = apply(statement, query);
  std::vector<TableChange> changes =
      takes_effect ? follow_definitions(statement) : std::vector<TableChange>();
  if (is_about_an_index(statement, query)) changes.clear();
  if (reports_statements_ && statement.kind != Statement::Kind::write)
    result.statements = table_to_report(statement, std::move(changes));
  if (result.statements) result.bare_text = without_literals(query);
  if (!takes_effect) return result;
  follow_effects(statement, query);
  result.alterations = std::move(statement.alterations);
  return result;
}

// Returns what the statement has made of the selected tables.
std::vector<TableChange> LoggedTables::follow_definitions(Statement& statement) {
  std::vector<std::optional<TableOutline>> outlines =
      definitions_->follow(statement, [&](const TableName& name) {
        std::optional<CatalogTable> today = selects(name) ? look_up(name).table : std::nullopt;
        if (today && (!today->holds_rows() || today->columns.empty())) today.reset();
        return today;
      });
  std::vector<TableChange> changes;
  const bool drops = statement.kind == Statement::Kind::discard_rows && statement.alterations.empty();
  for (const TableName& name : statement.tables) {
    if (drops && selects(name)) changes.push_back({.kind = TableChange::Kind::drop, .table = name});
  }
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    const Alteration& alteration = statement.alterations[i];
    if (!selects(alteration.table) && !selects(alteration.new_name)) continue;
    TableChange& change = changes.emplace_back();
    change.kind = statement.creates_table ? TableChange::Kind::create : TableChange::Kind::alter;
    change.table = alteration.new_name;
    change.outline = std::move(outlines[i]);
  }
  return changes;
}

void LoggedTables::follow_effects(Statement& statement, const QueryEvent& query) {
  using Kind = Statement::Kind;
  if (statement.kind == Kind::drop_database) schema_changes_.forget_database(statement.name);
  if (statement.kind == Kind::truncate) return;
  cascades_.follow(statement, transaction_end_);
  note_cascades(cascades_.take_reached());
  if (statement.kind == Kind::write) return;
  bool is_selected = false;
  for (const TableName& name : statement.tables) {
    if (!selects(name)) continue;
    is_selected = true;
    cascades_.watch(name);
    if (shared_) shared_->note_altered(name);
  }
  if (!is_selected) return;
  for (const Alteration& alteration : statement.alterations) {
    if ((alteration.created || alteration.new_name != alteration.table) &&
        keys_.contains(alteration.new_name))
      reused_.insert(alteration.new_name);
  }
  const TableName& name = statement.tables.front();
  std::optional<Drift> drift = schema_changes_.follow(statement, query, rule_for(name));
  if (drift && statement.kind == Kind::define) stale_.push_back({name, std::move(*drift)});
}

void LoggedTables::note_cascades(const std::set<TableName>& reached) {
  for (const TableName& name : reached) {
    if (!selects(name)) continue;
    Stale& stale = stale_.emplace_back();
    stale.table = name;
    stale.drift = {.reason = "a foreign key may have changed its rows", .is_schema_change = true};
  }
}

void LoggedTables::note_sent_early(std::string_view body) {
  const Entry& entry = entry_for(body);
  if (!entry.captured) return;
  Stale& stale = stale_.emplace_back();
  stale.table = entry.name;
  stale.drift.reason = "an XA transaction from before the takeover has ended";
}

TablePtr LoggedTables::table_to_report(const Statement& statement, std::vector<TableChange> changes) {
  TableName name;
  if (statement.kind == Statement::Kind::drop_database) {
    name.schema = statement.name;
    if (std::ranges::none_of(keys_, [&](const auto& known) { return known.first.schema == name.schema; }))
      return nullptr;
  } else {
    const auto selected =
        std::ranges::find_if(statement.tables, [&](const TableName& table) { return selects(table); });
    if (selected == statement.tables.end()) return nullptr;
    name.schema = selected->schema;
    for (const TableName& table : statement.tables)
      name.table += (name.table.empty() ? "" : ",") + table.table;
  }
  std::vector<TableName> named = statement.tables;
  named.insert(named.end(), statement.mentioned.begin(), statement.mentioned.end());
  return std::make_shared<const TableSchema>(TableSchema{.database = name.schema,
                                                         .name = name,
                                                         .columns = {{"databaseName"}, {"ddl"}, {"bareDdl"}},
                                                         .kind = TableSchema::Kind::statements,
                                                         .named = std::move(named),
                                                         .changes = std::move(changes)});
}

TablePtr LoggedTables::apply(Statement statement, const QueryEvent& query) {
  using Kind = Statement::Kind;
  if (statement.kind == Kind::write) {
    refuse_write(statement);
    return nullptr;
  }
  // A temporary table hides the real one of the same name. The flag does not say which table was truncated,
  // so the real one is repaired and not emptied.
  if (statement.kind == Kind::truncate && query.uses_temporary_table) statement.kind = Kind::discard_rows;
  if (statement.kind == Kind::truncate) {
    const bool captured = !statement.tables.empty() && captures(statement.tables.front());
    return captured ? schema_for_truncate(statement.tables.front()) : nullptr;
  }

  const std::string database = statement.kind == Kind::drop_database ? statement.name : "";
  const auto is_named = [&](const TableName& name) {
    return name.schema == database || std::ranges::count(statement.tables, name) > 0;
  };
  // A new default or type can leave the table map as it was, so the decoders of these tables are dropped.
  std::erase_if(entries_, [&](const auto& entry) { return is_named(entry.second.name); });
  std::erase_if(early_.tables, [&](const auto& table) { return is_named(table.first); });
  if (statement.kind != Kind::discard_rows && statement.kind != Kind::drop_database) return nullptr;
  for (const auto& [name, key] : keys_) {
    if (name.schema == database) stale_.push_back({name});
  }
  for (const TableName& name : statement.tables) {
    if (selection_.selects(name)) stale_.push_back({name});
  }
  return nullptr;
}

const LoggedTables::Stale* LoggedTables::next_stale() {
  if (stale_.empty()) return nullptr;
  stale_now_ = std::move(stale_.back());
  stale_.pop_back();
  return &stale_now_;
}

void LoggedTables::refuse_write(const Statement& statement) {
  const auto may_be_captured = [&](const TableName& name) {
    if (is_system_database(name.schema)) return false;
    if (captures(name)) return true;
    const auto today = look_up(name).table;
    return today && today->type == "VIEW";
  };
  const auto target = std::ranges::find_if(statement.tables, may_be_captured);
  if (!statement.tables.empty() && target == statement.tables.end()) return;
  std::string fix =
      "set binlog_format to ROW, for the server and in every session; then run `tailrace resync FILE --yes`";
  if (!statement.tables.empty() && captures(*target)) {
    fix =
        fmt::format("if that table is not wanted, list {} under tables.exclude and start again; otherwise {}",
                    target->dotted(), fix);
  }
  throw Failure(
      fmt::format("a write to {} was logged as a statement, so the rows that it changed are not known",
                  statement.tables.empty() ? "tables that it does not name" : target->dotted()),
      fix);
}

TablePtr LoggedTables::schema_for_truncate(const TableName& name) {
  for (const auto& [bytes, entry] : entries_) {
    if (entry.name == name && entry.decoding) return entry.decoding->decoder.schema();
  }
  const ColumnNames key = known_key(name, false);
  if (const auto today = look_up(name).table; today && today->holds_rows() && !today->columns.empty()) {
    TableDefinition definition = today->definition(key);
    definition.stored.clear();  // It may be newer than this point of the log, so it must not be stored.
    return SnapshotRowDecoder(definition, server_.codec()).schema();
  }
  TableSchema gone{.database = name.schema, .name = name, .dropped = true};
  for (const std::string& column : key) {
    gone.key.push_back(gone.columns.size());
    gone.columns.push_back({.name = column, .nullable = false});
  }
  return std::make_shared<const TableSchema>(std::move(gone));
}

}  // namespace tailrace::mysql
