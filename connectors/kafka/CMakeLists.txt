tailrace_library(kafka USES base model config state connector LINKS PkgConfig::rdkafka OpenSSL::Crypto nlohmann_json::nlohmann_json)
