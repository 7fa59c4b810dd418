tailrace_library(kafka USES base model config pipeline LINKS PkgConfig::rdkafka OpenSSL::Crypto nlohmann_json::nlohmann_json)
