tailrace_library(routing USES base model config state connector transform format format/json format/values format/keys)
