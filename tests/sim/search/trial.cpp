#include "sim/search/trial.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "sim/search/stage.h"
#include "state/state_codec.h"

namespace tailrace::sim {
namespace {

WorldOptions choose_world(std::uint64_t seed, Trace::Output output) {
  Random dice(~seed);
  return {dice.one_of({Database::Style::postgres, Database::Style::mysql}), dice.one_of({1, 1, 2, 3}),
          output};
}

// Sizes are small enough that a few dozen rows fill them.
Tuning choose_tuning(Random& dice) {
  Tuning tuning;
  tuning.batch_bytes = dice.one_of({400, 2000, 20'000});
  tuning.batch_bytes_max = tuning.batch_bytes * 2;
  tuning.queue_bytes_max = tuning.batch_bytes * dice.one_of({4, 40});
  tuning.commit_interval = Milliseconds(dice.one_of({0, 20, 200}));
  tuning.catalog_interval = Milliseconds(dice.one_of({300, 1000, 3000}));
  tuning.request_interval = std::min(tuning.request_interval, tuning.catalog_interval);
  tuning.backfill_slice = Milliseconds(dice.one_of({5, 1000}));
  tuning.retry_delay_max = Milliseconds(dice.one_of({200, 1000, 5000}));
  tuning.job_retry_delay_max = Milliseconds(dice.one_of({1000, 60'000}));
  tuning.chunk_rows_max = dice.one_of({2, 7, 10'000});
  tuning.removal_keys_max = dice.one_of({3, 1000});
  tuning.sort_bytes = dice.one_of({200, 1'000'000});
  return tuning;
}

class Trial {
 public:
  Trial(std::uint64_t seed, Trace::Output output) : world_(seed, choose_world(seed, output)) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  Outcome run() {
    configure();
    fill_tables();
    storm();
    calm_down();
    if (!world_.trace.violation()) world_.checker.check_tables(world_.settings);
    if (!world_.trace.violation() && world_.broker.has_topics) verify_and_repair();
    return {world_.trace.violation(),
            world_.trace.tail(),
            world_.trace.digest(),
            world_.trace.faults(),
            world_.hazards.faults_by_point(),
            {{"events", world_.checker.events().size()},
             {"commits", world_.checker.commits()},
             {"switches", world_.runtime.switches()},
             {"simulated seconds", world_.runtime.elapsed() / std::chrono::seconds(1)}}};
  }

 private:
  void configure() {
    Random& dice = stage_.dice;
    world_.tuning = choose_tuning(dice);
    world_.settings.snapshot.workers = dice.one_of({1, 3});
    if (dice.one_in(3)) world_.settings.tables.on_drop = DropMode::delete_keys;
    if (dice.one_in(8)) world_.settings.tables.on_schema_change = SchemaChangeMode::ignore;
    if (dice.one_in(3)) world_.settings.backfill.rows_per_second = dice.one_of({20, 60});
    world_.on_exit = [this](const Program& program) { check_exit(program); };

    Broker& broker = world_.broker;
    broker.has_topics = !dice.one_in(8);
    // It repairs nothing, since that would cover up a repair that the pipeline has missed.
    if (broker.has_topics && dice.one_in(3)) world_.settings.verify.every_s = dice.one_of({2, 20});
    broker.partition_count = dice.one_of({1, 3});
    broker.settle_time_max = Milliseconds(dice.one_of({0, 20, 400}));
    broker.transaction_timeout = std::chrono::seconds(dice.one_of({5, 60}));
    if (dice.one_in(3)) broker.uncommitted_max = Milliseconds(dice.one_of({0, 30}));
    if (world_.seed % 5 == 4) broker.commit_limit.records = dice.one_of<std::size_t>({8, 24});
    world_.database.offers_storage_order = dice.one_in(4);
    world_.database.time_per_change = Milliseconds(dice.one_of({0, 0, 1, 8}));
    world_.hazards.latency_max = std::chrono::microseconds(dice.one_of({200, 2000, 15'000}));
    world_.runtime.preemption = {dice.one_of<std::uint64_t>({0, 2, 20}),
                                 dice.one_of<std::uint64_t>({0, 300})};
    stage_.keys = dice.one_of({8, 30, 90});
    stage_.standby = dice.one_in(4);
    stage_.instances_wanted = stage_.standby ? 2 : 1;
    stage_.filters = world_.database.gives_full_identity = dice.one_in(3);
    if (stage_.filters) stage_.choose_rows();

    world_.trace.note(
        "seed {}: {} on {} host(s), {}, {} keys, on_drop {}{}{}", world_.seed,
        world_.database.style == Database::Style::mysql ? "MySQL" : "PostgreSQL",
        world_.database.hosts.size(),
        broker.has_topics ? fmt::format("{} partition(s)", broker.partition_count) : "no topics", stage_.keys,
        world_.settings.tables.on_drop == DropMode::keep ? "keep" : "delete",
        stage_.standby ? ", a standby" : "", world_.database.offers_storage_order ? ", storage order" : "");
  }

  void fill_tables() {
    Database& database = world_.database;
    std::vector<TableName> tables;
    for (int count = stage_.dice.between(1, 3); count > 0; --count)
      database.create(tables.emplace_back(captured(fmt::format("t{}", count - 1))));
    if (stage_.dice.one_in(5)) database.create(tables.emplace_back(captured("k0")), false);
    const int transaction = database.begin();
    for (const TableName& table : tables) {
      for (int key = 1; key <= stage_.keys; ++key) {
        if (stage_.dice.percent(60)) database.put(transaction, table, key);
      }
    }
    database.commit(transaction);
  }

  // Each seed leaves out about half of the kinds of step. The others then meet each other more often, and are
  // not always covered up by one that mends everything, such as a restart.
  std::vector<const Step*> choose_steps() {
    std::vector<const Step*> weighted;
    std::vector<std::string> names;
    for (const std::span<const Step> steps : {workload_steps(), fault_steps()}) {
      for (const Step& step : steps) {
        if (!weighted.empty() && stage_.dice.one_in(2)) continue;
        weighted.insert(weighted.end(), step.weight, &step);
        names.emplace_back(step.name);
      }
    }
    world_.trace.note("steps: {}", join(names, ", "));
    return weighted;
  }

  void storm() {
    Random& dice = stage_.dice;
    const std::vector<const Step*> steps = choose_steps();
    Hazards::Rates& rates = world_.hazards.rates;
    std::tie(rates.points_percent, rates.fault_percent) =
        dice.one_of<std::pair<int, int>>({{0, 0}, {8, 80}, {20, 50}, {50, 15}, {100, 8}});
    rates.stall_percent = dice.one_of({0, 10, 30});
    // The longer ones hold the same number of steps, and leave the pipeline time to finish its jobs between
    // them.
    const Milliseconds pause_max(dice.one_of({60, 200, 500}));
    for (int count = dice.between(40, 200); count > 0 && !world_.trace.violation(); --count) {
      stage_.supervise();
      check_scheduled_verdicts();
      dice.pick(steps)->act(stage_);
      world_.sleep(dice.up_to(pause_max));
    }
  }

  void calm_down() {
    world_.trace.note("the faults stop");
    world_.hazards.rates = {};
    world_.runtime.preemption.pause_one_in = 0;
    const auto is_calm = [&] {
      stage_.supervise();
      follow_status();
      const auto is_busy = [&](const Program* program) {
        return !program->runs_pipeline || program->process.frozen_until > world_.runtime.now();
      };
      return stage_.actions_waiting == 0 && !stage_.is_reloading &&
             world_.hazards.stalled_until <= world_.runtime.now() &&
             world_.database.has_ended_through(world_.database.last_transaction()) &&
             std::ranges::none_of(world_.running(), is_busy);
    };
    if (!world_.wait_until(is_calm))
      world_.trace.violate("all work ends: a command has not ended in five minutes");
    // A deleted topic that nothing is written to is noticed only at the next connect.
    const auto lacks_topic = [&](const auto& entry) {
      return selects(world_.settings, entry.first) && world_.broker.find(topic_of(entry.first)) == nullptr;
    };
    settle();
    if (std::ranges::none_of(world_.database.tables(), lacks_topic)) return;
    for (Program* instance : stage_.instances()) instance->process.stop.request_stop();
    settle();
  }

  void settle() {
    world_.settle([&] {
      stage_.supervise();
      follow_status();
      check_scheduled_verdicts();
    });
  }

  // Does what `status` advises for the tables that were paused or cancelled. One that does not show as behind
  // is left alone, so it must equal its topic.
  void follow_status() {
    const State* const state = world_.broker.state();
    if (state == nullptr || state->checkpoint.requests_read != std::ssize(world_.broker.requests)) return;
    for (const auto& [name, table] : state->tables()) {
      const bool is_idle = table.is_captured() && table.jobs.empty() && !table.snapshot;
      if (table.is_paused) {
        world_.broker.requests.push_back(encode_request({Request::Kind::resume, random_id(), {name}}));
      } else if (is_idle && !table.behind.empty() && stage_.cancelled.contains(name)) {
        const Request::Kind kind = table.key.empty() ? Request::Kind::backfill : Request::Kind::repair;
        world_.broker.requests.push_back(encode_request({kind, random_id(), {name}}));
      }
    }
  }

  // verify.every must not take for a difference what the pipeline is about to mend by itself.
  void check_scheduled_verdicts() {
    const State* const state = world_.broker.state();
    if (state == nullptr || world_.checker.rules_changed_at != 0) return;
    for (const auto& [name, table] : state->tables()) {
      if (!table.verification || !table.verification->differs()) continue;
      // Nothing is about to mend a table that these settings leave behind.
      if (world_.settings.tables.on_schema_change == SchemaChangeMode::ignore && !table.behind.empty())
        continue;
      if (!stage_.written_unlogged.contains(name) && !stage_.cancelled.contains(name))
        world_.trace.violate("verify is right: verify.every finds differences in {}", name.dotted());
    }
  }

  // With nothing being written, `verify` must find a difference exactly where the checker does, and mend it.
  void verify_and_repair() {
    std::set<TableName> differing;
    std::set<TableName> may_differ;
    for (const auto& [name, table] : world_.database.tables()) {
      if (!world_.checker.differences(name).empty()) differing.insert(name);
      if (world_.checker.holds_old_mask(name, world_.settings) ||
          world_.checker.shows_as_behind(name, world_.settings))
        may_differ.insert(name);
    }
    const Program& verify = world_.verify(true, [&, differing, may_differ](const Verification& found) {
      for (const TableVerdict& verdict : found.verdicts) {
        if (verdict.differs() && may_differ.contains(verdict.table)) continue;
        if (verdict.abandoned ||
            (verdict.skipped.empty() && verdict.differs() != differing.contains(verdict.table))) {
          world_.trace.violate("verify is right: it calls {} {}, and the checker does not",
                               verdict.table.dotted(),
                               verdict.differs() || verdict.abandoned ? "different" : "equal");
        }
      }
    });
    if (!world_.wait_for(verify) || verify.error)
      world_.trace.violate("all work ends: verify {}", verify.error ? verify.error->what() : "has not ended");
    world_.checker.need_repair.clear();
    world_.checker.check_tables(world_.settings);
  }

  // An instance may end by a stop, by an outage before its first connect, or because it was replaced.
  void check_exit(const Program& program) {
    if (!program.runs_pipeline || !program.error || program.error->kind() == ErrorKind::outage ||
        program.error->kind() == ErrorKind::replaced) {
      return;
    }
    // One that was replaced may find its position gone, and be unable to ask the sink why.
    const std::string_view cause = program.error->what();
    if (cause.starts_with("the log lacks") && world_.broker.last_opener != &program.process) return;
    // A rule that is new to a table is refused while the table's identity is too weak.
    if (program.error->fix().ends_with("REPLICA IDENTITY FULL;")) return;
    // A run that is to end by itself does not wait for room.
    if (program.process.name.starts_with("resync") && cause.find("temporary file") != std::string_view::npos)
      return;
    world_.trace.violate("the pipeline keeps running: {} exits: {}", program.process.name, cause);
  }

  // The stage goes last, since the world's timers use it until the world has ended.
  std::optional<Stage> stage_holder_;
  World world_;
  Stage& stage_ = stage_holder_.emplace(world_);
};

}  // namespace

Outcome run_trial(std::uint64_t seed, Trace::Output output) {
  return Trial(seed, output).run();
}

}  // namespace tailrace::sim
