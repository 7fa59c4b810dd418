// Runs random trials, or replays one. docs/simulator.md says how to read the result.

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <csignal>

#include "sim/search/trial.h"

namespace tailrace::sim {
namespace {

struct Search {
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 0;
  std::uint64_t faults = 0;
  double seconds = 0;
  bool keeps_going = false;
  bool lists_points = false;
};

std::uint64_t sum_of(const Counts& counts) {
  std::uint64_t sum = 0;
  for (const auto& [name, count] : counts) sum += count;
  return sum;
}

void add_to(Counts& total, const Counts& more) {
  for (const auto& [name, count] : more) total[name] += count;
}

void print_counts(std::string_view title, const Counts& counts) {
  fmt::print("{}:\n", title);
  for (const auto& [name, count] : counts) fmt::print("{:>12} {}\n", count, name);
}

int replay(std::uint64_t seed, Trace::Output output) {
  const Outcome outcome = run_trial(seed, output);
  fmt::print("seed {} {}\ndigest {:016x}\n", seed,
             outcome.violation ? "fails: " + *outcome.violation : "passes", outcome.digest);
  return outcome.violation ? 1 : 0;
}

// It goes on until every limit that was given is reached.
int search(const Search& limits) {
  const auto begun = std::chrono::steady_clock::now();
  const auto seconds = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - begun).count();
  };
  // A thread that loops without ever taking a lock keeps the baton. The abort shows the seed and the trace.
  constexpr unsigned real_seconds_per_seed_max = 60;
  std::signal(SIGALRM, [](int) { std::abort(); });
  Outcome total;
  std::uint64_t seeds = 0;
  std::uint64_t failures = 0;
  do {
    const std::uint64_t seed = limits.first_seed + seeds++;
    alarm(real_seconds_per_seed_max);
    const Outcome outcome = run_trial(seed);
    add_to(total.faults, outcome.faults);
    add_to(total.faults_by_point, outcome.faults_by_point);
    add_to(total.work, outcome.work);
    if (!outcome.violation) continue;
    ++failures;
    fmt::print("{}seed {} fails: {}\n", limits.keeps_going ? "" : outcome.trace_tail, seed,
               *outcome.violation);
    std::fflush(stdout);
    if (limits.keeps_going) continue;
    fmt::print("to see all of it, run: tailrace-sim --replay {}\n", seed);
    return 1;
  } while (seeds < limits.seeds || sum_of(total.faults) < limits.faults || seconds() < limits.seconds);

  if (limits.lists_points) print_counts("faults by point", total.faults_by_point);
  print_counts("faults", total.faults);
  print_counts("work", total.work);
  fmt::print("{} seeds, {} faults, {} violations, {:.1f} s\n", seeds, sum_of(total.faults), failures,
             seconds());
  return failures == 0 ? 0 : 1;
}

int run_command(int argc, char** argv) {
  CLI::App app("Runs tailrace's pipeline between models, through faults that a seed decides.");
  Search limits;
  std::optional<std::uint64_t> replayed;
  bool shows_calls = false;
  app.add_option("--from", limits.first_seed, "The first seed; 1 unless given");
  app.add_option("--seeds", limits.seeds, "Try at least this many seeds");
  app.add_option("--faults", limits.faults, "Inject at least this many faults");
  app.add_option("--seconds", limits.seconds, "Go on for at least this long");
  app.add_flag("--keep-going", limits.keeps_going,
               "List every seed that fails, and not the first one's trace");
  app.add_flag("--points", limits.lists_points, "Count the faults at each failpoint and call");
  CLI::Option* const replay_option =
      app.add_option("--replay", replayed, "Run this seed, and print its trace");
  app.add_flag("--calls", shows_calls, "Also print each call, failpoint and record")->needs(replay_option);
  CLI11_PARSE(app, argc, argv);

  pin_to_one_cpu();
  return replayed ? replay(*replayed, shows_calls ? Trace::Output::calls : Trace::Output::events)
                  : search(limits);
}

}  // namespace
}  // namespace tailrace::sim

// NOLINTNEXTLINE(bugprone-exception-escape): an abort prints the seed and the trace.
int main(int argc, char** argv) {
  return tailrace::sim::run_command(argc, argv);
}
