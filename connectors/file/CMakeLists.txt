tailrace_library(file USES base model config format pipeline LINKS nlohmann_json::nlohmann_json)
