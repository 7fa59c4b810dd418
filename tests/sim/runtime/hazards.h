#pragma once

#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "sim/runtime/trace.h"

namespace tailrace::sim {

enum class Fault : std::uint8_t {
  none,
  crash,
  freeze,  // For up to 25 s, which is long enough for a standby to take over.
  outage,  // Before a call it is refused. After one, its answer is lost.
  late,    // The caller gives up, and the request arrives later. Elsewhere than in send() it is an outage.
  stall,   // Only this thread waits, for up to 5 s.
};

// What can go wrong at a point. A point is a failpoint of the program, a call of a model such as
// "sink.commit", or the moment between that call's effect and its return, "sink.commit answer".
class Hazards {
 public:
  // The chance that the first visit of a point meets a fault or a stall. At its nth visit the chance is an
  // nth of that, so that a point that is seldom reached gets about as many as one in a loop.
  struct Rates {
    int fault_percent = 0;
    int stall_percent = 0;
    // The share of the points that get faults at all. With few, the pipeline gets far before it meets one.
    int points_percent = 100;
    std::vector<Fault> faults{Fault::crash, Fault::crash, Fault::outage,
                              Fault::late,  Fault::late,  Fault::freeze};
  };

  Hazards(SimulatedRuntime& runtime, Trace& trace);
  Hazards(const Hazards&) = delete;
  Hazards& operator=(const Hazards&) = delete;
  ~Hazards();

  // A call over the network: time passes before and after `effect`, and a fault may come at either moment.
  // Throws Interrupted for a stop. In a process that has crashed it throws with no effect.
  template <typename Effect>
  auto call(std::string_view point, const std::stop_token& stop, const Effect& effect) {
    travel(point, false, stop);
    if constexpr (std::is_void_v<decltype(effect())>) {
      effect();
      travel(point, true, stop);
    } else {
      auto result = effect();
      travel(point, true, stop);
      return result;
    }
  }

  // A call whose effect may come after its caller has given up. So `effect` must own what it uses.
  void send(std::string_view point, const std::stop_token& stop, const std::function<void()>& effect);

  // A step that takes no time, such as reading a row that has arrived.
  void pass(std::string_view point, const std::stop_token& stop);

  // Waits inside a call until `holds`, looking whenever `channel` is woken.
  void await(const void* channel, const std::stop_token& stop, const std::function<bool()>& holds);

  void reach_failpoint(std::string_view name);

  void crash(Process& process, std::string_view where);
  void freeze(Process& process, Clock::duration time, std::string_view where);

  // For scripted tests. Each acts once, at the given visit of the point from now on. The action runs on the
  // thread that is there, and may wait or throw.
  void at(const std::string& point, std::function<void()> action, int visit = 1);
  void inject(const std::string& point, Fault fault, int visit = 1);
  std::uint64_t visits(std::string_view point) const;

  // How many faults each point has had.
  Counts faults_by_point() const;

  Clock::time_point stalled_until;  // When the last stall ends.
  Rates rates;
  Clock::duration latency_max = Milliseconds(1);  // Each way.

 private:
  struct Point {
    std::uint64_t visits = 0;
    std::uint64_t faults = 0;
    int rank = 0;  // It gets faults if this is below Rates::points_percent.
    std::multimap<std::uint64_t, std::function<Fault()>> scripts;  // By visit.
  };
  using Points = std::map<std::string, Point, std::less<>>;

  Points::value_type& point_named(std::string_view name);
  Fault choose(Point& point);
  // Carries out the fault that is due, except an outage or a late request, which it returns.
  Fault visit(std::string_view name, const std::stop_token& stop);
  [[noreturn]] void throw_outage(const std::string& kind, std::string_view point);
  void travel(std::string_view point, bool is_answer, const std::stop_token& stop);
  void check_running(const std::stop_token& stop) const;

  SimulatedRuntime& runtime_;
  Trace& trace_;
  Points points_;
};

}  // namespace tailrace::sim
