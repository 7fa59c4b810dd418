#pragma once

#include "ops/sample.h"

namespace tailrace::ops {

// In Prometheus's text format. docs/monitoring.md lists them.
std::string metrics_text(const Sample& sample);

// For a process that may have several pipelines. Its own metrics then have no pipeline's label.
std::string list_metrics_text(const Samples& samples);

}  // namespace tailrace::ops
