#pragma once

#include "pipeline/jobs/job_context.h"

namespace tailrace {

// Writes the heartbeat topic until it is stopped. Each beat follows, in the stream, all that the database had
// committed at the time that it names.
void send_heartbeats(JobContext& context);

}  // namespace tailrace
