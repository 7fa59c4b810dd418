#include "connector/table_reader.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"

namespace tailrace {

void await_expected(TableReader& reader, const std::stop_token& stop) {
  auto complain_at = Clock::now() + std::chrono::seconds(5);
  for (Milliseconds pause{1}; !reader.sees_expected(); pause = std::min(pause * 2, wait_slice)) {
    sleep_for(pause, stop);
    check_stop(stop);
    if (Clock::now() < complain_at) continue;
    log::info("waiting for the database's open transactions to end before tables are read");
    complain_at += std::chrono::minutes(1);
  }
}

}  // namespace tailrace
