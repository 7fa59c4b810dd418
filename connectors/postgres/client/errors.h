#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "config/settings.h"
#include "connector/fixes.h"

namespace tailrace::postgres {

inline constexpr const char* pooler_fix =
    "point source.host and source.port at PostgreSQL itself, and not at the pooler";

// An error that the server reported. A short list of codes are outages; the rest are failures.
class ServerError : public Error {
 public:
  ServerError(std::string code, std::string_view message);

  const std::string& code() const { return code_; }
  bool is_stale_name() const { return code_ == "42P01" || code_ == "42703" || code_ == "3F000"; }
  bool is_lock_wait() const { return code_ == "55P03"; }
  // DDL has changed something since the catalog listed it. Reading the catalog again mends that.
  bool is_catalog_race() const { return is_catalog_race_; }
  // ALTER PUBLICATION has named something that it cannot add or drop: a view, an unlogged table, no member.
  bool is_wrong_table() const { return code_ == "42809" || code_ == "22023" || code_ == "42704"; }

 private:
  std::string code_;  // SQLSTATE
  bool is_catalog_race_;
};

// `message` is libpq's. Both are outages.
[[noreturn]] void throw_connect_error(const SourceSettings& settings, std::string_view message);
Outage lost_connection(std::string_view message);

}  // namespace tailrace::postgres
