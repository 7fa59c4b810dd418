#pragma once

#include <memory>

#include "connector/source.h"
#include "failover/host_poll.h"

namespace tailrace {

// A source of `host`, whose log ends in an Outage as soon as `poll` no longer confirms its host.
std::unique_ptr<Source> while_elected(SourceConnector& host, std::unique_ptr<HostPoll> poll,
                                      const std::stop_token& stop);

}  // namespace tailrace
