#pragma once

#include <string>

#include "postgres/client/connection.h"

namespace tailrace::postgres {

// The name of the temporary slot or publication that belongs to this replication connection.
std::string temporary_name(const Connection& replication);

// The publication of a pipeline that stores no state, and so could not remember it after a crash. Destroying
// this object drops it. Its name has the process id of the replication connection that reads it, so any later
// run can tell that it was abandoned.
class TemporaryPublication {
 public:
  TemporaryPublication(const SourceSettings& settings, const Connection& replication);
  TemporaryPublication(const TemporaryPublication&) = delete;
  TemporaryPublication& operator=(const TemporaryPublication&) = delete;
  ~TemporaryPublication();

  const std::string& name() const { return name_; }

  // Drops the temporary publications whose replication connections are gone, and returns their names.
  static std::vector<std::string> drop_abandoned(Connection& connection);

 private:
  const SourceSettings& settings_;
  std::string name_;
};

}  // namespace tailrace::postgres
