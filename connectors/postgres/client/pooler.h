#pragma once

#include "postgres/client/connection.h"

namespace tailrace::postgres {

// Throws Failure if a pooler lends this connection's server session to other clients between transactions.
// It sets nothing, so it must come before anything is set. It opens one more connection for a moment.
void refuse_shared_sessions(Connection& connection, const SourceSettings& settings);

}  // namespace tailrace::postgres
