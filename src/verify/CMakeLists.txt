tailrace_library(verify USES base model config state connector transform format format/values routing metrics)
