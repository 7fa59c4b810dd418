tailrace_library(format RECURSE USES base model config state connector LINKS nlohmann_json::nlohmann_json)
