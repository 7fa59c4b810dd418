#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "connector/server_role.h"

// Which of several hosts to read from.
namespace tailrace {

// What one host last answered: a role, an error, or neither yet.
struct HostAnswer {
  std::string address;
  std::optional<ServerRole> role;
  std::optional<Error> error;

  bool is_pending() const { return !role && !error; }
  bool is_primary() const { return role && role->kind == ServerRole::Kind::primary; }

  // "db1:5432 is a standby".
  std::string text() const;
};

// The index of the primary. Throws Outage unless exactly one server is one.
std::size_t elect(std::span<const HostAnswer> answers);

// Why the host that was elected with `role` should no longer be read, or nothing. Failing to answer is no
// reason, since the connections that read from it have deadlines of their own.
std::optional<std::string> why_deposed(std::span<const HostAnswer> answers, std::size_t elected,
                                       const ServerRole& role);

}  // namespace tailrace
