#pragma once

#include <functional>
#include <map>
#include <span>

#include "sim/world/world.h"

namespace tailrace::sim {

// A world in a random trial, with what its steps share.
struct Stage {
  explicit Stage(World& own_world)
      : world(own_world), dice(own_world.runtime.dice), database(own_world.database) {}

  // A table of the captured schema, if there is one. Those with no key are passed over unless asked for.
  std::optional<TableName> any_table(bool keyless_too = false);
  // Calls `action` after `delay`, and again every 50 ms until it returns true. The trial does not end before.
  void later(Clock::duration delay, const std::function<bool()>& action);
  // Starts instances until there are as many as wanted, as a service manager does.
  void supervise();
  // Has every instance reload, and again after each refusal. supervise() sees to that.
  void reload_all();
  // Gives the settings a random `where` and `skip_unchanged`, or neither.
  void choose_rows();
  // The running instances that have not been told to stop.
  std::vector<Program*> instances();

  World& world;
  Random& dice;
  Database& database;

  int keys = 40;         // Rows have keys from 1 to this.
  bool filters = false;  // Tables log whole old rows, and the rules may choose rows.
  bool standby = false;
  std::size_t instances_wanted = 1;
  int actions_waiting = 0;
  int names_made = 0;
  std::set<TableName> cancelled;  // A cancellation of all their work has been sent.
  std::set<TableName> written_unlogged;
  bool is_reloading = false;   // Some instance does not run with the present settings yet.
  bool rules_changed = false;  // In that reload.
  std::map<const Program*, std::uint64_t> refusals;  // How many each had when it was last told to reload.
  int upsets =
      0;  // Rises with each deleted topic and each resync, which can make a topic differ for a while.
};

// Something that the world does to the pipeline. One that cannot be done just now does nothing.
struct Step {
  std::string_view name;
  int weight;
  void (*act)(Stage&);
};

std::span<const Step> workload_steps();
std::span<const Step> fault_steps();

// Runs `verify`, and holds what it says against what the checker knows.
Program& start_checked_verify(Stage& stage, bool repairs);

}  // namespace tailrace::sim
