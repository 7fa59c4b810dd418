#pragma once

#include <set>
#include <string>

#include "config/settings.h"
#include "connector/finding.h"

namespace tailrace::cli {

// Whether `run` could listen there. A port in use is no problem if one of the pipelines in `names` serves it.
Finding check_port(const Address& address, const std::set<std::string>& names);

}  // namespace tailrace::cli
