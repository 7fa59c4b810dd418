tailrace_library(kafka USES base model config pipeline LINKS PkgConfig::rdkafka nlohmann_json::nlohmann_json)
