#pragma once

#include <memory>

#include "config/settings.h"
#include "connector/column_rules.h"
#include "connector/source.h"

namespace tailrace::postgres {

// `settings` must outlive the connector. A pipeline that cannot resume uses a temporary slot and publication,
// and so leaves nothing behind in the database.
std::unique_ptr<SourceConnector> make_connector(const Settings& settings, bool can_resume,
                                                MakeColumnRules make_column_rules);

}  // namespace tailrace::postgres
