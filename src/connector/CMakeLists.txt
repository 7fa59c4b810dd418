tailrace_library(connector USES base model config state LINKS nlohmann_json::nlohmann_json)
