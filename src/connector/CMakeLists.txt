tailrace_library(connector USES base model config state)
