#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>
#include "base/interface.h"
#include "mysql/client/transport.h"
#include "mysql/codec/catalog_column.h"

namespace tailrace::mysql {

// A client library's connection, logged in. Its calls throw ServerError, or what its transport throws.
class Driver : public Interface {
 public:
  // Runs one statement, and returns all of its rows.
  virtual std::vector<TextRow> query(const std::string& sql) = 0;
};

// libmariadb asks the transport to wait only where it has a timeout of its own, so the drivers give it this
// one. It never runs out, since the transport ignores it.
inline constexpr int unused_timeout_s = 86'400;

// Connects through MySQL Connector/C++. Throws Outage if that fails.
std::unique_ptr<Driver> open_connector_driver(const SourceSettings& settings,
                                              const std::shared_ptr<Transport>& transport,
                                              const std::stop_token& stop);

}  // namespace tailrace::mysql
