#include "kafka/auth/token_keeper.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "config/text_input.h"

namespace tailrace::kafka {
namespace {

constexpr config::InputLimits output_limits{.bytes_max = 64UL * 1024, .timeout = Milliseconds(30'000)};
constexpr std::int64_t pause_min_ms = 1000;
constexpr std::int64_t pause_after_failure_max_ms = 10'000;
constexpr std::int64_t pause_max_ms = 3'600'000;

void give(rd_kafka_t* client, const Token& token) {
  std::vector<const char*> extensions;
  for (const auto& [name, value] : token.extensions) {
    extensions.insert(extensions.end(), {name.c_str(), value.c_str()});
  }
  // The result is ignored: librdkafka refuses only a token that has just expired, and then a refresh is due.
  std::array<char, 256> unused{};
  rd_kafka_oauthbearer_set_token(client, token.value.c_str(), token.expires_at_ms, token.subject.c_str(),
                                 extensions.data(), extensions.size(), unused.data(), unused.size());
}

std::string describe_life(std::int64_t life_ms) {
  return describe_seconds(static_cast<double>(life_ms) / 1000);
}

}  // namespace

std::shared_ptr<TokenKeeper> TokenKeeper::shared(const std::string& command) {
  if (command.empty()) return nullptr;
  static Mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::weak_ptr<TokenKeeper>> keepers;
  // Each pipeline has its own, since a token that one's brokers refuse may be right for another's.
  const std::pair key(log::PipelineScope::current(), command);
  const Lock lock(mutex);
  std::shared_ptr<TokenKeeper> keeper = keepers[key].lock();
  if (!keeper) keepers[key] = keeper = std::make_shared<TokenKeeper>(command);
  return keeper;
}

TokenKeeper::TokenKeeper(std::string command)
    : command_(std::move(command)), thread_("token", [this](const std::stop_token& stop) {
        while (await_due(stop)) refresh(stop);
      }) {}

TokenKeeper::Supply::Supply(TokenKeeper& keeper, rd_kafka_t* client, const std::stop_token& stop)
    : keeper_(keeper), client_(client) {
  keeper.await_valid_token(stop);
  const Lock lock(keeper.clients_mutex_);
  give(client, keeper.current());
  keeper.clients_.insert(client);
}

TokenKeeper::Supply::~Supply() {
  const Lock lock(keeper_.clients_mutex_);
  keeper_.clients_.erase(client_);
}

Token TokenKeeper::current() const {
  const Lock lock(mutex_);
  return token_;
}

void TokenKeeper::invalidate() {
  const Lock lock(mutex_);
  invalidated_ = true;
}

void TokenKeeper::await_valid_token(const std::stop_token& stop) {
  const Lock lock(mutex_);
  if (!invalidated_ && token_.expires_at_ms > wall_time_ms() + pause_min_ms) return;
  awaited_ = true;
  changed_.notify_all();
  if (!changed_.wait(mutex_, [&, runs = runs_]() REQUIRES(mutex_) { return runs_ != runs; }, stop))
    throw Interrupted();
  if (!failure_) return;
  throw Outage("Kafka: sink.oauth_token_command failed: " + *failure_,
               "run it as tailrace's user to see why; it must print a JWT, or JSON such as "
               R"({"token": "...", "expires_in": 900})");
}

bool TokenKeeper::await_due(const std::stop_token& stop) {
  // Tokens expire by the wall clock, which may jump, so this waits in short steps.
  const auto is_due = [this]() REQUIRES(mutex_) { return awaited_ || wall_time_ms() >= due_at_ms_; };
  const Lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (changed_.wait_for(mutex_, wait_slice * 5, is_due, stop)) return true;
  }
  return false;
}

void TokenKeeper::refresh(const std::stop_token& stop) {
  Token token;
  try {
    const std::string output = config::read_command_output(command_, output_limits, stop);
    token = parse_token(output, wall_time_ms());
  } catch (const Interrupted&) {
    return;
  } catch (const Outage& reason) {
    note_failure(reason.what());
    return;
  }
  const std::int64_t life_ms = token.expires_at_ms - wall_time_ms();
  log::debug("Kafka: the new token lasts {}", describe_life(life_ms));
  {
    const Lock lock(mutex_);
    token_ = token;
    failure_.reset();
    due_at_ms_ = wall_time_ms() + std::clamp(life_ms / 2, pause_min_ms, pause_max_ms);
    awaited_ = invalidated_ = false;
    ++runs_;
  }
  changed_.notify_all();
  const Lock lock(clients_mutex_);
  for (rd_kafka_t* client : clients_) give(client, token);
}

void TokenKeeper::note_failure(const std::string& reason) {
  const Lock lock(mutex_);
  const std::int64_t life_ms = token_.expires_at_ms - wall_time_ms();
  // If a client is waiting for the token, it reports the failure instead.
  if (!awaited_) {
    log::warning("Kafka: sink.oauth_token_command failed: {}; trying again; the last token {}", reason,
                 life_ms > 0 ? "lasts another " + describe_life(life_ms) : "has expired");
  }
  failure_ = reason;
  due_at_ms_ = wall_time_ms() + std::clamp(life_ms / 4, pause_min_ms, pause_after_failure_max_ms);
  awaited_ = false;
  ++runs_;
  changed_.notify_all();
}

}  // namespace tailrace::kafka
