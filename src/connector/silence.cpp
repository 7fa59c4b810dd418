#include "connector/silence.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/per_pipeline.h"

namespace tailrace {
namespace {

// How many timeouts a silent session is waited for while the server will not say what it is doing. The number
// doubles each time that it runs out, so that a slow statement gets to its end after some retries.
struct BlindPatience {
  std::atomic<int> timeouts = 3;
};
constexpr int blind_patience_max = 10'000;

}  // namespace

SilenceLimits::SilenceLimits(const SourceSettings& settings)
    : silence(settings.silence_timeout_s),
      short_lease(silence * (settings.sink_resumes ? 12 : 0)),
      long_lease(short_lease * 30) {}

void SilenceWatch::check() {
  const auto now = now_();
  if (!silence_) silence_ = {.begun = now, .alive_at = now, .ask_at = now + timeout_ / 2};
  Silence& silence = *silence_;
  if (silence.unreachable) give_up(", on a new connection too");
  if (!inquiry_ && now - silence.begun >= timeout_) give_up("");
  if (!inquiry_ || now < silence.ask_at) return;

  const Session session = inquire();
  silence.ask_at = now_() + timeout_ / 2;
  // A session must seem stuck twice in a row, since the first time its answer may still be on the way.
  if (std::exchange(silence.seemed_stuck, session == Session::stuck) && session == Session::stuck)
    give_up(", and is not at work for this connection");
  if (session == Session::working) {
    if (silence.alive_at == silence.begun) log::info("{} is slow to answer, but still at work", peer_);
    silence.alive_at = now;
  }
  std::atomic<int>& blind_patience = of_this_pipeline<BlindPatience>().timeouts;
  if (const int patience = blind_patience;
      session == Session::unknown && now - silence.alive_at >= timeout_ * patience) {
    blind_patience = std::min(patience * 2, blind_patience_max);
    give_up(", and cannot be asked why",
            "allow source.user one more connection, or raise source.silence_timeout");
  }
}

SilenceWatch::Session SilenceWatch::inquire() {
  const auto begun = now_();
  try {
    return inquiry_();
  } catch (const Error& error) {
    log::debug("cannot ask {} why it is silent: {}", peer_, error.what());
    // A prompt refusal, such as for too many connections, says nothing of the session.
    silence_->unreachable = now_() - begun >= timeout_;
    return Session::unknown;
  }
}

void SilenceWatch::give_up(std::string_view detail, std::string fix) const {
  const auto lasted = std::chrono::duration_cast<std::chrono::seconds>(now_() - silence_->begun);
  if (fix.empty()) fix = "see that the server runs, and that the network and any proxy reach it";
  throw Outage(fmt::format("{} has been silent for {} s{}", peer_, lasted.count(), detail), std::move(fix));
}

}  // namespace tailrace
