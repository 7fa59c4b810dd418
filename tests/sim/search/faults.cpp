// The faults of a random trial that come from outside. Those that strike a thread at a point are in Hazards.

#include "sim/search/stage.h"

namespace tailrace::sim {
namespace {

using Health = Database::Host::Health;

Clock::duration up_to_seconds(Stage& stage, int most) {
  return stage.dice.skewed_up_to(std::chrono::seconds(most));
}

Process* any_instance(Stage& stage) {
  const std::vector<Program*> instances = stage.instances();
  return instances.empty() ? nullptr : &stage.dice.pick(instances)->process;
}

void crash_instance(Stage& stage) {
  if (Process* const process = any_instance(stage)) stage.world.hazards.crash(*process, "any moment");
}

void stop_instance(Stage& stage) {
  Process* const process = any_instance(stage);
  if (process == nullptr) return;
  stage.world.trace.fault("stop", process->name);
  process->stop.request_stop();
}

void freeze_instance(Stage& stage) {
  if (Process* const process = any_instance(stage))
    stage.world.hazards.freeze(*process, stage.dice.up_to(std::chrono::seconds(20)), "any moment");
}

void start_rival(Stage& stage) {
  if (stage.instances().size() > stage.instances_wanted) return;
  stage.world.trace.fault("fencing", "an instance that does not stand by is started");
  stage.world.run();
}

void time_transaction_out(Stage& stage) {
  stage.world.trace.fault("fencing", "the broker ends the writer's epoch");
  stage.world.broker.fence();
}

void delay_log(Stage& stage) {
  const Clock::duration time = stage.dice.up_to(std::chrono::seconds(6));
  stage.world.trace.fault("delayed log", fmt::format("for {} ms", time / Milliseconds(1)));
  stage.database.delay_log(time);
}

void put_out_of_reach(Stage& stage, std::size_t host, Health health) {
  stage.database.hosts[host].health = health;
  stage.later(up_to_seconds(stage, 15), [&stage, host] {
    Database::Host& returning = stage.database.hosts[host];
    returning = {.claims_primary = host == stage.database.primary, .restarts = returning.restarts + 1};
    stage.world.trace.note("database: host {} is back", host);
    return true;
  });
}

void restart_database(Stage& stage) {
  const std::size_t host = stage.database.primary;
  if (stage.database.hosts[host].health != Health::up) return;
  stage.world.trace.fault("database restart", fmt::format("host {}", host));
  put_out_of_reach(stage, host, Health::down);
}

// Replication is synchronous, so the new primary has the whole log.
void fail_over(Stage& stage) {
  Database& database = stage.database;
  const std::size_t old = database.primary;
  const std::size_t promoted = (old + 1) % database.hosts.size();
  if (promoted == old || database.hosts[promoted].health != Health::up) return;
  database.primary = promoted;
  database.hosts[promoted].claims_primary = true;
  const auto fate = stage.dice.one_of<std::string_view>(
      {"is down", "is silent", "becomes a standby", "still claims to be the primary for a while"});
  stage.world.trace.fault("failover",
                          fmt::format("host {} is promoted, and host {} {}", promoted, old, fate));
  if (fate.starts_with("is")) {
    put_out_of_reach(stage, old, fate == "is down" ? Health::down : Health::silent);
    return;
  }
  stage.later(fate.starts_with("still") ? up_to_seconds(stage, 10) : Clock::duration(), [&database, old] {
    database.hosts[old].claims_primary = old == database.primary;
    return true;
  });
}

void delete_topic(Stage& stage) {
  Broker& broker = stage.world.broker;
  if (!broker.has_topics || broker.topics().empty()) return;
  const std::string topic = stage.dice.pick(broker.topics()).first;
  stage.world.trace.fault("deleted topic", topic);
  ++stage.upsets;
  const bool compacted = broker.find(topic)->compacted;
  broker.remove(topic);
  if (stage.dice.one_of({true, false})) broker.create({topic, compacted, compacted});
}

void add_partition(Stage& stage) {
  Broker& broker = stage.world.broker;
  if (!broker.has_topics || broker.topics().empty()) return;
  const std::string topic = stage.dice.pick(broker.topics()).first;
  stage.world.trace.fault("added partition", topic);
  ++stage.upsets;
  broker.add_partition(topic);
}

void fill_temporary_folder(Stage& stage) {
  if (std::exchange(stage.world.temporary_folder_is_full, true)) return;
  stage.world.trace.note("the temporary folder is full");
  stage.later(up_to_seconds(stage, 20), [&stage] {
    stage.world.temporary_folder_is_full = false;
    stage.world.trace.note("the temporary folder has room again");
    return true;
  });
}

}  // namespace

std::span<const Step> fault_steps() {
  static constexpr Step steps[] = {
      {"crash", 8, crash_instance},
      {"stop", 5, stop_instance},
      {"freeze", 3, freeze_instance},
      {"start a rival", 4, start_rival},
      {"time a transaction out", 4, time_transaction_out},
      {"delay the log", 12, delay_log},
      {"restart the database", 3, restart_database},
      {"fail over", 6, fail_over},
      {"delete a topic", 4, delete_topic},
      {"add a partition", 2, add_partition},
      {"fill the temporary folder", 5, fill_temporary_folder},
  };
  return steps;
}

}  // namespace tailrace::sim
