#pragma once

#include <memory>

#include "pipeline/hosts/host_poll.h"
#include "pipeline/source.h"

namespace tailrace {

// `source`, whose log ends in an Outage as soon as `poll` no longer confirms its host.
std::unique_ptr<Source> while_elected(std::unique_ptr<Source> source, std::unique_ptr<HostPoll> poll);

}  // namespace tailrace
