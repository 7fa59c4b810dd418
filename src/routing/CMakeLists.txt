tailrace_library(routing USES base model config state connector transform format)
