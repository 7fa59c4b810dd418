tailrace_library(pipeline RECURSE USES base model config state connector transform format routing metrics verify failover)
