tailrace_library(pipeline RECURSE USES base model config state connector transform format format/values format/layouts routing metrics verify failover)
