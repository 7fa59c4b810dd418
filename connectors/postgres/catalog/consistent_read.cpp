#include "postgres/catalog/consistent_read.h"

#include "base/log.h"
#include "postgres/client/errors.h"

namespace tailrace::postgres {

void read_consistently(Connection& connection, const std::function<void()>& read) {
  constexpr int tries_max = 10;
  for (int tries = 1;; ++tries) {
    try {
      connection.query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = 200");
      read();
      connection.query("COMMIT");
      return;
    } catch (const ServerError& error) {
      if (!(error.is_catalog_race() || error.is_lock_wait()) || tries == tries_max) throw;
      log::debug("reading the catalog again: {}", error.what());
      connection.query("ROLLBACK");
    }
  }
}

}  // namespace tailrace::postgres
