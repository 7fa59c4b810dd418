#include "failover/election.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace tailrace {
namespace {

const HostAnswer* find_rival(std::span<const HostAnswer> answers, const ServerRole& role) {
  const auto rival = std::ranges::find_if(answers, [&](const HostAnswer& answer) {
    return answer.is_primary() && answer.role->server != role.server;
  });
  return rival == answers.end() ? nullptr : &*rival;
}

[[noreturn]] void throw_no_primary(std::span<const HostAnswer> answers) {
  std::vector<std::string> texts;
  for (const HostAnswer& answer : answers) texts.push_back(answer.text());
  const std::string cause = "none of source.hosts is a primary: " + join(texts, "; ");
  const auto has_error = [](const HostAnswer& answer) { return answer.error.has_value(); };
  if (std::ranges::all_of(answers, has_error)) {
    throw Error(std::ranges::min(answers, {}, [](const HostAnswer& answer) { return answer.error->kind(); })
                    .error->kind(),
                cause, answers.front().error->fix());
  }
  std::string fix = "bring the primary back, promote a standby, or add the new primary to source.hosts";
  const auto is_writable_replica = [](const HostAnswer& answer) {
    return answer.role && answer.role->kind == ServerRole::Kind::writable_replica;
  };
  if (std::ranges::any_of(answers, is_writable_replica))
    fix += "; a replica is promoted by STOP REPLICA, and is read as it is only if source.host names it alone";
  throw Outage(cause, fix);
}

}  // namespace

std::string HostAnswer::text() const {
  if (error) return fmt::format("{} does not answer ({})", address, error->what());
  if (!role) return address + " is silent";
  if (role->kind == ServerRole::Kind::writable_replica) return address + " is a replica that takes writes";
  return address + (is_primary() ? " is a primary" : " is a read-only standby");
}

std::size_t elect(std::span<const HostAnswer> answers) {
  const auto best = std::ranges::find_if(answers, &HostAnswer::is_primary);
  if (best == answers.end()) throw_no_primary(answers);
  if (const HostAnswer* rival = find_rival(answers, *best->role)) {
    throw Outage(fmt::format("{} and {} both claim to be the primary, so neither is read", best->address,
                             rival->address),
                 "stop the one that is not, make it a read-only standby, or take it out of source.hosts");
  }
  return static_cast<std::size_t>(best - answers.begin());
}

std::optional<std::string> why_deposed(std::span<const HostAnswer> answers, std::size_t elected,
                                       const ServerRole& role) {
  const HostAnswer& own = answers[elected];
  if (own.role && own.role->server != role.server)
    return fmt::format("the server at {} was restarted or replaced", own.address);
  if (own.role && !own.is_primary()) return own.address + " is no longer the primary";
  if (const HostAnswer* rival = find_rival(answers, own.role.value_or(role)))
    return fmt::format("{} is being read, but now {}", own.address, rival->text());
  return std::nullopt;
}

}  // namespace tailrace
