#pragma once

#include <memory>
#include <string>

#include "postgres/client/connection.h"
#include "postgres/position/lsn.h"

namespace tailrace::postgres {

// A standby's stream runs on into a new timeline with no sign, when the standby is promoted or follows a new
// primary. A position past that fork, stored with the old timeline, would later pass for lost changes.
class TimelineGuard {
 public:
  TimelineGuard(std::unique_ptr<Connection> replication, std::string timeline)
      : replication_(std::move(replication)), timeline_(std::move(timeline)) {}

  // For a point that the server has sent. Throws Outage unless it is sure to lie on the timeline.
  void admit(Lsn lsn);

 private:
  std::unique_ptr<Connection> replication_;
  std::string timeline_;
  Lsn admitted_;
};

}  // namespace tailrace::postgres
