#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "config/settings.h"

namespace tailrace::postgres {

inline constexpr const char* resync_fix =
    "run `tailrace resync FILE --yes`, which repairs the topics from the tables";

// An error that the server reported. A short list of codes are outages; the rest are failures.
class ServerError : public Error {
 public:
  ServerError(std::string code, std::string_view message);

  const std::string& code() const { return code_; }
  bool is_unknown_name() const { return code_ == "42P01" || code_ == "42703" || code_ == "3F000"; }
  bool is_lock_timeout() const { return code_ == "55P03"; }

 private:
  std::string code_;  // SQLSTATE
};

// `message` is libpq's.
Outage connect_error(const SourceSettings& settings, std::string_view message);
Outage lost_connection(std::string_view message);

}  // namespace tailrace::postgres
