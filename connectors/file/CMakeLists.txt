tailrace_library(file USES base model config state connector format/json LINKS nlohmann_json::nlohmann_json)
