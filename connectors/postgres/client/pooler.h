#pragma once

#include "postgres/client/connection.h"

namespace tailrace::postgres {

// Throws Failure if a pooler lends this connection's session to other clients between transactions. Call it
// before any session setting is changed, so that no other client inherits one. It opens a second connection
// for a moment.
void refuse_shared_sessions(Connection& connection, const SourceSettings& settings);

}  // namespace tailrace::postgres
