tailrace_library(state USES base model LINKS nlohmann_json::nlohmann_json)
