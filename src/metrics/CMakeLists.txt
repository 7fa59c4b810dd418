tailrace_library(metrics USES base model state connector)
