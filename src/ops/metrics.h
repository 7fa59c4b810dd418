#pragma once

#include "ops/sample.h"

namespace tailrace::ops {

// In Prometheus's text format. docs/monitoring.md lists them.
std::string metrics_text(const Sample& sample);

}  // namespace tailrace::ops
