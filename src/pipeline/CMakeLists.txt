tailrace_library(pipeline USES base model config transform format LINKS nlohmann_json::nlohmann_json)
