#include "connector/liveness.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/runtime.h"

namespace tailrace::liveness {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// A runtime for one thread, whose waits move the clock and take no time. It only keeps the body of a
// thread that is started, for the test to call.
class SkippingRuntime final : public Runtime {
 public:
  Clock::time_point now() override { return Clock::time_point(elapsed); }
  std::int64_t wall_time_ns() override { return std::chrono::nanoseconds(elapsed).count(); }
  std::uint64_t random() override { return machine_.random(); }
  Descriptor open_temporary_file() override { return machine_.open_temporary_file(); }
  void lock(std::mutex& mutex) override { mutex.lock(); }
  void unlock(std::mutex& mutex) override { mutex.unlock(); }
  void notify_all(std::condition_variable_any& condition) override { condition.notify_all(); }

  std::unique_ptr<Running> start_thread(std::string_view, std::function<void()> body) override {
    thread = std::move(body);
    return std::make_unique<Running>();
  }

  bool wait(std::condition_variable_any&, std::mutex&, Clock::time_point deadline, const std::stop_token&,
            const std::function<bool()>& is_ready) override {
    elapsed = deadline.time_since_epoch();
    on_wait();
    return is_ready();
  }

  Clock::duration elapsed{};
  std::function<void()> thread;
  std::function<void()> on_wait = [] {};

 private:
  Runtime& machine_ = runtime();
};

class MemoryChannel final : public Channel {
 public:
  std::string description() const override { return "the channel"; }
  std::optional<std::string> owner(const std::stop_token&) override { return owner_name; }
  void probe(const std::stop_token&) override { on_probe(); }

  std::unique_ptr<Writer> open_writer(const std::stop_token&) override {
    ++writers_opened;
    return std::make_unique<MemoryWriter>(*this);
  }

  std::unique_ptr<Reader> open_reader(const std::stop_token&) override {
    return exists ? std::make_unique<MemoryReader>(*this) : nullptr;
  }

  void add(std::string_view instance, bool stopped = false) {
    stored.push_back(fmt::format(R"({{"version":1,"instance":"{}","time_ms":{},"stopped":{}}})", instance,
                                 wall_time_ms(), stopped));
  }

  bool exists = true;
  std::optional<std::string> owner_name = "a";
  std::vector<std::string> stored;
  int writers_opened = 0;
  std::function<void()> on_probe = [] {};
  std::function<void(const std::stop_token&)> on_write = [](const std::stop_token&) {};

 private:
  class MemoryWriter final : public Writer {
   public:
    explicit MemoryWriter(MemoryChannel& channel) : channel_(channel) {}

    void write(const std::string& heartbeat, Milliseconds, const std::stop_token& stop) override {
      channel_.on_write(stop);
      channel_.stored.push_back(heartbeat);
    }

   private:
    MemoryChannel& channel_;
  };

  class MemoryReader final : public Reader {
   public:
    explicit MemoryReader(MemoryChannel& channel) : stored_(channel.stored) {}

    std::optional<std::string> read_newest() override {
      if (std::exchange(read_, stored_.size()) == stored_.size()) return std::nullopt;
      return stored_.back();
    }

   private:
    const std::vector<std::string>& stored_;
    std::size_t read_ = 0;
  };
};

class Liveness : public testing::Test {
 public:
  // Does `action` in the first wait that ends at `time` or later.
  void at(Clock::duration time, const std::function<void()>& action) {
    clock.on_wait = [this, time, action, earlier = clock.on_wait, done = false]() mutable {
      earlier();
      if (clock.elapsed >= time && !std::exchange(done, true)) action();
    };
  }

  // Runs the sender's thread, and interrupts its first write from `end` on. Returns what it stored.
  std::vector<std::string> send_until(Clock::duration end, const std::function<void()>& on_write) {
    channel.on_write = [&](const std::stop_token& stop) {
      if (stop.stop_possible() && clock.elapsed >= end) throw Interrupted();
      on_write();
    };
    const auto presence = announce(channel, "a", {});
    clock.thread();
    std::vector<std::string> sent;
    for (const std::string& text : channel.stored) {
      const auto json = nlohmann::json::parse(text);
      sent.push_back(
          fmt::format("{}{}", json.at("time_ms").get<int>(), json.at("stopped") ? " stopped" : ""));
    }
    return sent;
  }

  SkippingRuntime clock;
  InstalledRuntime installed{clock};
  MemoryChannel channel;
};

TEST_F(Liveness, TheHeartbeatKeepsItsStoredForm) {
  clock.elapsed = 5ms;
  announce(channel, "a", {});
  EXPECT_THAT(channel.stored, ElementsAre(R"({"instance":"a","stopped":false,"time_ms":5,"version":1})"));
}

TEST_F(Liveness, AnInstanceThatCannotBeHeardDoesNotStart) {
  channel.on_write = [](const std::stop_token&) { throw Outage("refused"); };
  EXPECT_THROW(announce(channel, "a", {}), Outage);
}

TEST_F(Liveness, SlowWritesDoNotStretchTheInterval) {
  EXPECT_THAT(send_until(7s, [&] { clock.elapsed += 500ms; }),
              ElementsAre("0", "2000", "4000", "6000", "8000 stopped"));
}

TEST_F(Liveness, AFailedWriteIsRetriedSoonerWithANewWriter) {
  const auto fail_for_a_while = [&] {
    if (clock.elapsed >= 2s && clock.elapsed < 4s) throw Outage("down");
  };
  EXPECT_THAT(send_until(7s, fail_for_a_while), ElementsAre("0", "4000", "6000", "8000 stopped"));
  EXPECT_EQ(channel.writers_opened, 3);
}

TEST_F(Liveness, APipelineThatNeverRanOrHasStoppedIsVacantAtOnce) {
  channel.exists = false;
  channel.owner_name.reset();
  EXPECT_FALSE(is_live(channel, {}));
  EXPECT_FALSE(seems_live(channel, {}));
  channel.exists = true;
  EXPECT_FALSE(is_live(channel, {}));
  channel.owner_name = "a";
  channel.add("a", true);
  EXPECT_FALSE(is_live(channel, {}));
  EXPECT_FALSE(seems_live(channel, {}));
  await_vacancy(channel, [] {}, {});
  EXPECT_EQ(clock.elapsed, 0s);
}

TEST_F(Liveness, AnOwnerGetsTimeToMakeADeletedChannelAgain) {
  channel.exists = false;
  at(10s, [&] {
    channel.exists = true;
    channel.add("a");
  });
  EXPECT_TRUE(seems_live(channel, {}));
  channel.exists = false;
  EXPECT_FALSE(is_live(channel, {}));
  EXPECT_EQ(clock.elapsed, 24s);
}

TEST_F(Liveness, OnlyANewHeartbeatProvesLife) {
  channel.add("a");
  EXPECT_TRUE(seems_live(channel, {}));
  EXPECT_FALSE(is_live(channel, {}));
  EXPECT_EQ(clock.elapsed, stopped_after);
  EXPECT_FALSE(seems_live(channel, {}));
  at(11s, [&] { channel.add("a"); });
  EXPECT_TRUE(is_live(channel, {}));
}

TEST_F(Liveness, AStandbyProbesOnceInEachSilenceAndThenTakesOver) {
  std::vector<Clock::duration> probes;
  channel.on_probe = [&] { probes.push_back(clock.elapsed); };
  at(9s, [&] { channel.add("a"); });
  int waits = 0;
  await_vacancy(channel, [&] { ++waits; }, {});
  EXPECT_EQ(waits, 1);
  EXPECT_THAT(probes, ElementsAre(4s, 13s));
  EXPECT_EQ(clock.elapsed, 9s + takeover_after);
}

TEST_F(Liveness, AChannelThatTakesNoWriteCausesNoTakeover) {
  channel.on_probe = [] { throw Outage("refused"); };
  EXPECT_THROW(await_vacancy(channel, [] {}, {}), Outage);
}

TEST_F(Liveness, OnlyTheOwnersStopMakesAVacancy) {
  channel.add("replaced", true);
  at(1s, [&] { channel.add("replaced", true); });
  at(3s, [&] { channel.add("a", true); });
  await_vacancy(channel, [] {}, {});
  EXPECT_EQ(clock.elapsed, 3s);
}

TEST_F(Liveness, TheListenersOwnFreezeIsNotTakenForSilence) {
  at(1s, [&] { clock.elapsed += 60s; });
  at(62s, [&] { channel.add("a"); });
  EXPECT_TRUE(is_live(channel, {}));
}

TEST_F(Liveness, ADamagedHeartbeatIsAFailureThatNamesTheChannel) {
  channel.stored.emplace_back(R"({"instance":"a","time_ms":1.5,"stopped":false})");
  EXPECT_THAT([&] { seems_live(channel, {}); }, ThrowsMessage<Failure>(HasSubstr("in the channel")));
}

}  // namespace
}  // namespace tailrace::liveness
