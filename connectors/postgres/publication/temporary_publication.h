#pragma once

#include <string>

#include "postgres/client/connection.h"

namespace tailrace::postgres {

// A publication for a pipeline that stores no state, and so cannot remember having made one. It is named for
// the replication connection that reads it, and whoever finds that connection gone may drop it.
class PassingPublication {
 public:
  PassingPublication(const SourceSettings& settings, const Connection& replication);
  PassingPublication(const PassingPublication&) = delete;
  PassingPublication& operator=(const PassingPublication&) = delete;
  ~PassingPublication();

  const std::string& name() const { return name_; }

  // Returns the names of those that it dropped.
  static std::vector<std::string> drop_abandoned(Connection& connection);

 private:
  const SourceSettings& settings_;
  std::string name_;
};

}  // namespace tailrace::postgres
