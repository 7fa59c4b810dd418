// What applications and operators do in a random trial.

#include <algorithm>

#include "base/hash.h"
#include "sim/search/stage.h"

namespace tailrace::sim {
namespace {

using std::chrono::seconds;

void write_a_row(Stage& stage, int transaction, const TableName& table) {
  Database& database = stage.database;
  if (database.find(table) == nullptr) return;
  const std::int64_t key = stage.dice.between(1, stage.keys);
  if (!database.find(table)->definition->keyed) {
    database.put(transaction, table, stage.keys + database.last_stamp());
  } else if (stage.dice.one_in(5)) {
    database.remove(transaction, table, key);
  } else if (stage.dice.one_in(12)) {
    database.change_key(transaction, table, key, stage.dice.between(1, stage.keys));
  } else if (stage.filters && stage.dice.one_in(3)) {
    database.touch(transaction, table, key);
  } else {
    database.put(transaction, table, key);
  }
}

void write_rows(Stage& stage, int transaction, int count) {
  for (int row = 0; row < count; ++row) {
    if (const auto table = stage.any_table(true)) write_a_row(stage, transaction, *table);
  }
}

int begin_with_rows(Stage& stage, int count) {
  const int transaction = stage.database.begin();
  write_rows(stage, transaction, count);
  return transaction;
}

void small_transaction(Stage& stage) {
  stage.database.commit(begin_with_rows(stage, stage.dice.between(1, 3)));
}

void slowly_visible_transaction(Stage& stage) {
  stage.database.commit(begin_with_rows(stage, stage.dice.between(1, 6)),
                        stage.dice.skewed_up_to(seconds(8)));
}

void large_transaction(Stage& stage) {
  stage.database.commit(begin_with_rows(stage, stage.dice.between(15, 50)));
}

void long_transaction(Stage& stage) {
  const int transaction = begin_with_rows(stage, stage.dice.between(1, 4));
  stage.later(stage.dice.skewed_up_to(seconds(10)), [&stage, transaction] {
    write_rows(stage, transaction, stage.dice.between(0, 4));
    if (stage.dice.one_in(4)) {
      stage.database.roll_back(transaction);
    } else {
      stage.database.commit(transaction);
    }
    return true;
  });
}

// Writes that follow each other closely, so that some fall inside the steps of a job.
void burst_of_writes(Stage& stage) {
  for (int count = stage.dice.between(5, 20); count > 0; --count) {
    stage.later(stage.dice.up_to(Milliseconds(300)), [&stage] {
      small_transaction(stage);
      return true;
    });
  }
}

void truncate(Stage& stage) {
  const int transaction = begin_with_rows(stage, stage.dice.between(0, 3));
  if (const auto table = stage.any_table(true); table && stage.database.truncate(transaction, *table)) {
    for (int count = stage.dice.between(0, 12); count > 0; --count) write_a_row(stage, transaction, *table);
  }
  stage.database.commit(transaction);
}

void lock_table(Stage& stage) {
  const int transaction = stage.database.begin();
  if (const auto table = stage.any_table(true); table && stage.database.lock(transaction, *table))
    stage.world.trace.note("database: locks {}", table->dotted());
  stage.later(stage.dice.skewed_up_to(seconds(10)), [&stage, transaction] {
    stage.database.roll_back(transaction);
    return true;
  });
}

void create_table(Stage& stage) {
  const bool keyed = !stage.dice.one_in(6);
  const TableName table = captured(keyed ? fmt::format("t{}", stage.dice.between(0, 4)) : "k0");
  if (stage.database.find({"parked", table.table}) != nullptr || !stage.database.create(table, keyed)) return;
  const int transaction = stage.database.begin();
  for (int count = stage.dice.between(0, 25); count > 0; --count) write_a_row(stage, transaction, table);
  // If it stays open, it may commit after the table is published, and the log still lacks its writes.
  stage.later(stage.dice.one_in(3) ? stage.dice.up_to(seconds(5)) : Clock::duration(), [&stage, transaction] {
    stage.database.commit(transaction);
    return true;
  });
}

bool is_listed(Stage& stage, const TableName& table) {
  const State* const state = stage.world.broker.state();
  return state != nullptr && state->tables().contains(table);
}

// A table that may lose rows outside the log. The log can carry a new table's rows before the stored state
// lists it, and a sink with no topics has no way to find those again.
std::optional<TableName> table_to_disturb(Stage& stage, bool keyless_too = false) {
  const std::optional<TableName> table = stage.any_table(keyless_too);
  return table && (stage.world.broker.has_topics || is_listed(stage, *table)) ? table : std::nullopt;
}

void drop_table(Stage& stage) {
  if (const auto table = table_to_disturb(stage, true)) stage.database.drop(*table);
}

// A table that the stored state knows. Hidden columns are followed only from such a one.
std::optional<TableName> known_table(Stage& stage) {
  const std::optional<TableName> table = stage.any_table();
  const State* const state = stage.world.broker.state();
  if (!table || state == nullptr || !state->checkpoint.position || !state->tables().contains(*table) ||
      !selects(stage.world.settings, *table))
    return std::nullopt;
  const TableState& stored = state->tables().at(*table);
  const bool is_same =
      stored.id.empty() || stored.id == std::to_string(stage.database.find(*table)->definition->id);
  return is_same && stored.is_captured() ? table : std::nullopt;
}

void rename_table(Stage& stage) {
  if (const auto table = known_table(stage))
    stage.database.rename(*table, captured(fmt::format("renamed{}", ++stage.names_made)));
}

void rename_away_and_back(Stage& stage) {
  const std::optional<TableName> table = table_to_disturb(stage);
  if (!table || !stage.database.rename(*table, {"parked", table->table})) return;
  stage.later(stage.dice.skewed_up_to(seconds(10)),
              [&stage, name = *table] { return stage.database.rename({"parked", name.table}, name); });
}

void copy_table(Stage& stage) {
  if (const auto table = known_table(stage); table && stage.database.tables().size() < 6)
    stage.database.copy(*table, captured(fmt::format("copy{}", ++stage.names_made)));
}

void add_or_drop_column(Stage& stage) {
  const std::optional<TableName> table = stage.any_table(true);
  if (table && (stage.dice.percent(60) || !stage.database.drop_added_column(*table)))
    stage.database.add_column(*table);
}

void rename_hidden_column(Stage& stage) {
  if (const auto table = known_table(stage)) stage.database.rename_secret_column(*table);
}

Database::Edits some_edits(Stage& stage) {
  Database::Edits edits;
  for (int count = stage.dice.between(1, stage.keys); count > 0; --count)
    edits[stage.dice.between(1, stage.keys)] = stage.dice.percent(60);
  return edits;
}

void edit_outside_log(Stage& stage, bool (Database::*statement)(const TableName&, const Database::Edits&)) {
  if (const auto table = table_to_disturb(stage)) (stage.database.*statement)(*table, some_edits(stage));
}

void swap_table(Stage& stage) {
  edit_outside_log(stage, &Database::swap);
}

void exchange_partition(Stage& stage) {
  edit_outside_log(stage, &Database::exchange_partition);
}

// The catalog then shows the migration while the stream still has older writes of the table to come.
void migrate_behind_a_backlog(Stage& stage) {
  stage.database.delay_log(stage.dice.up_to(seconds(8)));
  large_transaction(stage);
  edit_outside_log(stage, stage.dice.one_of({&Database::swap, &Database::exchange_partition}));
}

void migrate(Stage& stage) {
  const std::optional<TableName> table = table_to_disturb(stage);
  if (!table) return;
  if (stage.dice.one_in(3)) {
    stage.database.delay_log(stage.dice.up_to(seconds(8)));
    large_transaction(stage);
  }
  // The model's new column gives each row another `note`, which a real one would not, and filters test that.
  if (stage.filters || stage.dice.one_in(2)) {
    stage.database.convert_values(*table);
  } else {
    stage.database.add_column_with_default(*table);
  }
}

void cascade(Stage& stage) {
  const std::optional<TableName> table = stage.any_table();
  if (table && stage.world.broker.has_topics) stage.database.cascade(*table, some_edits(stage));
}

void load_with_no_key(Stage& stage) {
  const std::optional<TableName> table = known_table(stage);
  if (!table || !stage.world.broker.has_topics) return;
  // A table that was just swapped in sends nothing under the topic's key until it has shown that key.
  const int keyed = stage.database.begin();
  stage.database.put(keyed, *table, 1);
  stage.database.commit(keyed);
  if (!stage.database.set_key(*table, std::nullopt)) return;
  const int transaction = stage.database.begin();
  for (int count = stage.dice.between(1, 10); count > 0; --count)
    stage.database.put(transaction, *table, stage.dice.between(1, stage.keys));
  stage.database.commit(transaction);
  stage.database.set_key(*table, 0);
}

void write_unlogged(Stage& stage) {
  const std::optional<TableName> table = stage.any_table();
  if (table && stage.world.broker.has_topics && stage.database.edit_silently(*table, some_edits(stage))) {
    stage.world.checker.need_repair.insert(*table);
    stage.written_unlogged.insert(*table);
  }
}

bool may_start_command(Stage& stage) {
  return stage.world.broker.has_topics && stage.world.running().size() < stage.instances_wanted + 2;
}

void send_request(Stage& stage) {
  using enum Request::Kind;
  const std::optional<TableName> table = stage.any_table();
  if (!table || !may_start_command(stage)) return;
  Request request{
      stage.dice.one_of({backfill, backfill, backfill, repair, repair, cancel}), random_id(), {*table}};
  if (request.kind == backfill && stage.dice.one_in(4))
    request.where = fmt::format("id >= {}", stage.dice.between(1, stage.keys));
  stage.world.request(request, stage.dice.one_in(4));
}

void pause_or_cancel(Stage& stage) {
  using enum Request::Kind;
  const std::optional<TableName> table = stage.any_table(true);
  if (!table || !may_start_command(stage)) return;
  const Request request{stage.dice.one_of({pause, pause, resume, resume, cancel_all}), random_id(), {*table}};
  if (request.kind == cancel_all) stage.cancelled.insert(*table);
  stage.world.request(request, stage.dice.one_in(4));
}

// On a real server a TRUNCATE waits for a backfill's lock, and so runs after a chunk is read and before it is
// sent. The plain step gives up at a lock, and hardly ever meets that moment.
void truncate_behind_a_backfill(Stage& stage) {
  constexpr seconds patience{10};
  const std::optional<TableName> table = stage.any_table();
  if (!table || !may_start_command(stage)) return;
  stage.world.request({Request::Kind::backfill, random_id(), {*table}}, false);
  const Clock::time_point deadline = stage.world.runtime.now() + patience;
  stage.world.hazards.at("reader.close answer", [&stage, name = *table, deadline] {
    if (stage.world.runtime.now() >= deadline) return;
    const int transaction = stage.database.begin();
    stage.database.truncate(transaction, name);
    stage.database.commit(transaction);
  });
  stage.later(patience, [] { return true; });  // The last checks must not begin before that.
}

void run_verify(Stage& stage) {
  if (may_start_command(stage)) start_checked_verify(stage, stage.dice.one_in(2));
}

// The instances reload, or every program ends in one way or the other. Those that follow have the new
// settings.
void end_all_programs(Stage& stage) {
  const bool reloads = stage.dice.one_in(2);
  stage.rules_changed = stage.rules_changed || reloads;
  if (reloads) stage.reload_all();
  for (Program* program : stage.world.running()) {
    if (reloads && program->service) continue;
    if (program->runs_pipeline && stage.dice.one_in(2)) {
      program->process.stop.request_stop();
    } else {
      stage.world.hazards.crash(program->process, "a restart");
    }
  }
}

void change_hiding(Stage& stage) {
  std::vector<Rule>& rules = stage.world.settings.tables.rules;
  const bool hid = hides_note(stage.world.settings, captured("t"));
  if (hid) {
    rules.pop_back();
  } else if (stage.dice.one_in(2)) {
    rules.push_back({.match = {"s.t*"}, .exclude_columns = {"note"}});
  } else {
    rules.push_back(
        {.match = {"s.t*"}, .masks = {{.columns = {"note"}, .kind = Mask::Kind::redact, .length = 3}}});
  }
  stage.world.checker.rules_changed_at = stage.database.last_stamp();
  stage.world.trace.note("the rules now {} note", hid ? "send" : "hide");
  end_all_programs(stage);
}

// Where a change of rules is not repaired unasked, the tables would only show as behind.
void change_filter(Stage& stage) {
  if (!stage.filters || !stage.world.broker.has_topics ||
      stage.world.settings.tables.on_schema_change == SchemaChangeMode::ignore)
    return;
  if (stage.dice.one_in(2)) {
    stage.database.delay_log(stage.dice.up_to(seconds(8)));
    large_transaction(stage);
  }
  stage.choose_rows();
  stage.world.checker.rules_changed_at = stage.database.last_stamp();
  end_all_programs(stage);
}

// Whichever tables have the weak identity by then get the full one back.
void weaken_identity(Stage& stage) {
  const std::optional<TableName> table = stage.any_table();
  if (!stage.filters || !table || !stage.world.broker.has_topics ||
      !stage.database.set_full_identity(*table, false))
    return;
  stage.later(stage.dice.skewed_up_to(seconds(10)), [&database = stage.database] {
    return std::ranges::all_of(database.tables(), [&](const auto& entry) {
      return entry.second.definition->full_identity || database.set_full_identity(entry.first, true);
    });
  });
}

void change_selection(Stage& stage) {
  std::vector<std::string>& excluded = stage.world.settings.tables.exclude;
  const std::optional<TableName> table = stage.any_table();
  // With no topic to compare with, a table that returns cannot lose the rows that it lost meanwhile.
  if (!table || !table->table.starts_with('t') || !stage.world.broker.has_topics) return;
  excluded = excluded.empty() ? std::vector{table->dotted()} : std::vector<std::string>();
  stage.world.checker.forgotten.insert(*table);
  stage.world.trace.note("the configuration now excludes {}", excluded.empty() ? "nothing" : table->dotted());
  end_all_programs(stage);
}

void reload_limits(Stage& stage) {
  Settings& settings = stage.world.settings;
  settings.snapshot.workers = stage.dice.one_of({1, 3});
  if (settings.backfill.rows_per_second) settings.backfill.rows_per_second = stage.dice.one_of({20, 60});
  stage.world.trace.fault("reload", "the limits change");
  stage.reload_all();
}

void resync(Stage& stage) {
  if (!stage.world.broker.has_topics) return;
  for (Program* program : stage.world.running()) stage.world.hazards.crash(program->process, "a resync");
  ++stage.upsets;
  stage.world.run({.until_caught_up = true, .resync = true});
}

void compact(Stage& stage) {
  stage.world.broker.compact();
}

}  // namespace

std::span<const Step> workload_steps() {
  static constexpr Step steps[] = {
      {"small transaction", 200, small_transaction},
      {"slowly visible transaction", 60, slowly_visible_transaction},
      {"large transaction", 15, large_transaction},
      {"long transaction", 25, long_transaction},
      {"burst of writes", 12, burst_of_writes},
      {"truncate", 8, truncate},
      {"lock a table", 5, lock_table},
      {"create a table", 14, create_table},
      {"drop a table", 4, drop_table},
      {"rename a table", 3, rename_table},
      {"rename a table away and back", 4, rename_away_and_back},
      {"copy a table", 3, copy_table},
      {"add or drop a column", 8, add_or_drop_column},
      {"rename a hidden column", 5, rename_hidden_column},
      {"swap a table", 10, swap_table},
      {"exchange a partition", 10, exchange_partition},
      {"migrate behind a backlog", 6, migrate_behind_a_backlog},
      {"convert values, or add a column with a default", 12, migrate},
      {"cascade", 10, cascade},
      {"drop a key, load rows and add the key", 5, load_with_no_key},
      {"write with the log off", 3, write_unlogged},
      {"request", 25, send_request},
      {"pause, resume or cancel", 25, pause_or_cancel},
      {"truncate behind a backfill", 6, truncate_behind_a_backfill},
      {"verify", 8, run_verify},
      {"change what is hidden", 4, change_hiding},
      {"change the filter", 8, change_filter},
      {"weaken a replica identity for a while", 6, weaken_identity},
      {"change the selection", 3, change_selection},
      {"reload other limits", 10, reload_limits},
      {"resync", 1, resync},
      {"compact", 15, compact},
  };
  return steps;
}

}  // namespace tailrace::sim
