tailrace_library(format USES base model config)
