#include "postgres/log/timeline_guard.h"

#include <algorithm>

#include "base/error.h"
#include "postgres/catalog/server.h"

namespace tailrace::postgres {

void TimelineGuard::admit(Lsn lsn) {
  if (lsn <= admitted_) return;
  const Lsn replayed = wal_end(*replication_);
  const std::string now = replication_->query("IDENTIFY_SYSTEM").first().text("timeline");
  if (now != timeline_) throw Outage("the server has gone on to timeline " + now);
  admitted_ = std::max(lsn, replayed);
}

}  // namespace tailrace::postgres
