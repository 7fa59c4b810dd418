tailrace_library(format USES base model config LINKS nlohmann_json::nlohmann_json)
