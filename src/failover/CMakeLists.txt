tailrace_library(failover USES base model config state connector metrics)
