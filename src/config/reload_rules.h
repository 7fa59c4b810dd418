#pragma once

#include "config/settings.h"

// How the settings of a running pipeline may change. docs/reload.md lists the keys.
namespace tailrace {

// Throws UsageError, which names the first key that only a restart can change.
void check_reloadable(const Settings& running, const Settings& wanted);

// False only if `running` is sure to send no table, row or column that `wanted` keeps back.
bool may_hide_more(const Settings& running, const Settings& wanted);

}  // namespace tailrace
