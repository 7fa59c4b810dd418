#include "sim/search/stage.h"

#include <algorithm>
#include <utility>

#include "sim/world/row_choice.h"

namespace tailrace::sim {

std::optional<TableName> Stage::any_table(bool keyless_too) {
  std::vector<TableName> names;
  for (const auto& [name, table] : database.tables()) {
    if (name.schema == captured_schema && (keyless_too || table.definition->keyed)) names.push_back(name);
  }
  return names.empty() ? std::nullopt : std::optional(dice.pick(names));
}

void Stage::later(Clock::duration delay, const std::function<bool()>& action) {
  ++actions_waiting;
  world.runtime.after(delay, [this, action] {
    --actions_waiting;
    if (!action()) later(Milliseconds(50), action);
  });
}

void Stage::choose_rows() {
  const RowChoice choice{dice.one_of({"", "13579", "0123456", "27"}), dice.one_of({0, 0, keys / 3}),
                         dice.one_in(2)};
  choice.put_into(world.settings);
  world.trace.note("the rules choose versions that end in [{}], from key {}{}", choice.last_digits,
                   choice.first_key, choice.skips_unchanged ? ", and skip unchanged rows" : "");
}

std::vector<Program*> Stage::instances() {
  std::vector<Program*> found = world.running();
  std::erase_if(found, [](const Program* program) {
    return !program->runs_pipeline || program->process.stop.stop_requested();
  });
  return found;
}

void Stage::supervise() {
  while (instances().size() < instances_wanted) world.run({.standby = standby});
  if (!std::exchange(is_reloading, false)) return;
  for (Program* program : world.running()) {
    if (!program->service) continue;
    const MetricsSnapshot metrics = program->monitor.read();
    const std::string& digest = world.settings.digest;
    if (program->service->settings()->digest == digest &&
        (metrics.phase == MetricsSnapshot::Phase::standby || metrics.checkpoint.settings_digest == digest))
      continue;
    is_reloading = true;
    if (std::exchange(refusals[program], metrics.reloads_refused) != metrics.reloads_refused)
      world.reload(*program);
  }
  // The old rules may have been in force until now.
  if (rules_changed) world.checker.rules_changed_at = database.last_stamp();
  rules_changed = rules_changed && is_reloading;
}

void Stage::reload_all() {
  world.note_edit();
  is_reloading = true;
  for (Program* program : world.running()) {
    if (program->service) world.reload(*program);
  }
}

Program& start_checked_verify(Stage& stage, bool repairs) {
  World& world = stage.world;
  // A resync may be about to skip the rest of the log.
  const bool skips_log = std::ranges::any_of(
      world.running(), [](const Program* program) { return program->process.name.starts_with("resync"); });
  std::set<TableName> sound;
  for (const auto& [name, table] : stage.database.tables()) {
    if (!skips_log && !stage.rules_changed && world.checker.follows_log(name, world.settings))
      sound.insert(name);
  }
  return world.verify(repairs, [&stage, &world, repairs, sound, upsets = stage.upsets,
                                begun = stage.database.last_stamp()](const Verification& found) {
    for (const TableVerdict& verdict : found.verdicts) {
      const bool was_left_alone =
          stage.upsets == upsets && stage.database.disturbed_at(verdict.table) <= begun;
      if (!found.live || !verdict.skipped.empty() || !was_left_alone) continue;
      if (verdict.differs() && sound.contains(verdict.table)) {
        world.trace.violate(
            "verify is right: it finds {} missing, {} extra and {} different keys in {}, which has none",
            verdict.tallies[0].count, verdict.tallies[1].count, verdict.tallies[2].count,
            verdict.table.dotted());
      }
      // From now on the checker holds it to its word.
      if (repairs || !verdict.differs()) world.checker.need_repair.erase(verdict.table);
    }
  });
}

}  // namespace tailrace::sim
