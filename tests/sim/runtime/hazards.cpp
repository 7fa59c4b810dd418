#include "sim/runtime/hazards.h"

#include "base/error.h"
#include "base/failpoint.h"

namespace tailrace::sim {
namespace {

Hazards* installed_hazards = nullptr;

}  // namespace

Hazards::Hazards(SimulatedRuntime& runtime, Trace& trace) : runtime_(runtime), trace_(trace) {
  installed_hazards = this;
}

Hazards::~Hazards() {
  installed_hazards = nullptr;
}

Hazards::Points::value_type& Hazards::point_named(std::string_view name) {
  const auto found = points_.find(name);
  return found != points_.end() ? *found
                                : *points_.emplace(name, Point{.rank = runtime_.dice.between(0, 99)}).first;
}

Fault Hazards::choose(Point& point) {
  const std::uint64_t visit = ++point.visits;
  Fault scripted = Fault::none;
  while (auto script = point.scripts.extract(visit)) scripted = std::max(scripted, script.mapped()());
  if (scripted != Fault::none) return scripted;

  const auto roll = static_cast<std::int64_t>(runtime_.dice.next() % (100 * visit));
  const int fault_percent = point.rank < rates.points_percent ? rates.fault_percent : 0;
  if (roll < fault_percent) return runtime_.dice.pick(rates.faults);
  return roll < fault_percent + rates.stall_percent ? Fault::stall : Fault::none;
}

Fault Hazards::visit(std::string_view name, const std::stop_token& stop) {
  if (runtime_.process().dead) return Fault::none;
  trace_.detail("at {}", name);
  Point& point = point_named(name).second;
  const Fault fault = choose(point);
  if (fault != Fault::none && fault != Fault::stall) ++point.faults;
  if (fault == Fault::crash) {
    crash(runtime_.process(), name);
  } else if (fault == Fault::freeze) {
    freeze(runtime_.process(), runtime_.dice.skewed_up_to(std::chrono::seconds(25)), name);
    runtime_.sleep({});
  } else if (fault == Fault::stall) {
    const Clock::duration time = runtime_.dice.skewed_up_to(std::chrono::seconds(5));
    trace_.note("stalls for {} ms at {}", time / Milliseconds(1), name);
    stalled_until = std::max(stalled_until, runtime_.now() + time);
    runtime_.sleep(time, stop);
  } else {
    return fault;
  }
  return Fault::none;
}

void Hazards::throw_outage(const std::string& kind, std::string_view point) {
  trace_.fault(kind, point);
  throw Outage(fmt::format("{} at {}", kind, point));
}

void Hazards::check_running(const std::stop_token& stop) const {
  check_stop(stop);
  if (runtime_.process().dead) throw Outage("the process has crashed");
}

void Hazards::travel(std::string_view point, bool is_answer, const std::stop_token& stop) {
  const std::string name = std::string(point) + (is_answer ? " answer" : "");
  runtime_.sleep(runtime_.dice.up_to(latency_max), stop);
  if (visit(name, stop) != Fault::none) throw_outage(is_answer ? "lost answer" : "outage", point);
  check_running(stop);
}

void Hazards::send(std::string_view point, const std::stop_token& stop, const std::function<void()>& effect) {
  runtime_.sleep(runtime_.dice.up_to(latency_max), stop);
  const Fault fault = visit(point, stop);
  check_running(stop);
  if (fault == Fault::late) {
    runtime_.after(runtime_.dice.skewed_up_to(std::chrono::seconds(3)), [this, effect] {
      try {
        effect();
        trace_.note("a late request has arrived");
      } catch (const Error& refusal) {
        trace_.note("a late request is refused: {}", refusal.what());
      }
    });
    throw_outage("late request", point);
  }
  if (fault == Fault::outage) throw_outage("outage", point);
  effect();
  travel(point, true, stop);
}

void Hazards::pass(std::string_view point, const std::stop_token& stop) {
  runtime_.preempt();
  if (visit(point, stop) != Fault::none) throw_outage("outage", point);
  check_running(stop);
}

void Hazards::await(const void* channel, const std::stop_token& stop, const std::function<bool()>& holds) {
  while (!holds()) {
    runtime_.block(channel, runtime_.now() + wait_slice, stop);
    check_running(stop);
  }
}

void Hazards::reach_failpoint(std::string_view name) {
  runtime_.preempt();
  if (visit(name, {}) != Fault::none) throw_outage("outage", name);
}

void Hazards::crash(Process& process, std::string_view where) {
  trace_.fault("crash", fmt::format("{}, at {}", process.name, where));
  process.dead = true;
  process.frozen_until = {};
  process.stop.request_stop();
}

void Hazards::freeze(Process& process, Clock::duration time, std::string_view where) {
  trace_.fault("freeze", fmt::format("{}, for {} ms, at {}", process.name, time / Milliseconds(1), where));
  process.frozen_until = runtime_.now() + time;
}

void Hazards::at(const std::string& point, std::function<void()> action, int visit) {
  Point& found = point_named(point).second;
  found.scripts.emplace(found.visits + visit, [action = std::move(action)] {
    action();
    return Fault::none;
  });
}

void Hazards::inject(const std::string& point, Fault fault, int visit) {
  Point& found = point_named(point).second;
  found.scripts.emplace(found.visits + visit, [fault] { return fault; });
}

std::uint64_t Hazards::visits(std::string_view point) const {
  const auto found = points_.find(point);
  return found == points_.end() ? 0 : found->second.visits;
}

Counts Hazards::faults_by_point() const {
  Counts counts;
  for (const auto& [name, point] : points_) counts[name] = point.faults;
  return counts;
}

}  // namespace tailrace::sim

bool tailrace::failpoint::reach(std::string_view name) {
  if (sim::installed_hazards != nullptr) sim::installed_hazards->reach_failpoint(name);
  return false;
}
