#pragma once

#include <functional>

#include "postgres/client/connection.h"

namespace tailrace::postgres {

// Runs `read` in a transaction whose queries all see the catalog at one moment, and wait only briefly for a
// lock. The server's functions see today's catalog all the same, so if DDL makes one fail, `read` runs again.
void read_consistently(Connection& connection, const std::function<void()>& read);

}  // namespace tailrace::postgres
