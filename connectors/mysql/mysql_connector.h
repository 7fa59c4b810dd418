#pragma once

#include <memory>
#include "config/settings.h"
#include "connector/source.h"

namespace tailrace::mysql {

// The connector serves both MySQL and MariaDB. `settings` must outlive it.
std::unique_ptr<SourceConnector> make_connector(const Settings& settings);

}  // namespace tailrace::mysql
