#pragma once

#include <functional>
#include <memory>

#include "config/settings.h"
#include "connector/server_role.h"
#include "connector/source.h"

namespace tailrace {

// What a list of hosts needs of a kind of database. The settings that these are given name one host, and
// outlive what they return.
struct DatabaseKind {
  std::function<std::unique_ptr<SourceConnector>(const Settings&)> make_connector;
  std::function<std::unique_ptr<RoleProbe>(const SourceSettings&, std::stop_token)> open_probe;
  // What would keep the pipeline from going on if the standby were promoted.
  std::function<Findings(const SourceSettings& standby, const SourceSettings& primary,
                         const std::stop_token&)>
      check_standby;
};

// With several hosts, each call goes to the one that is the primary then, and stays with it.
std::unique_ptr<SourceConnector> connect_to_hosts(const Settings& settings, DatabaseKind kind);

}  // namespace tailrace
