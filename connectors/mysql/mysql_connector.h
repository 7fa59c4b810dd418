#pragma once

#include <memory>
#include "config/settings.h"
#include "connector/source.h"

namespace tailrace::mysql {

// For MariaDB too. `settings` must outlive the connector.
std::unique_ptr<SourceConnector> make_connector(const Settings& settings);

}  // namespace tailrace::mysql
