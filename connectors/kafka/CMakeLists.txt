tailrace_library(kafka/auth USES base config connector LINKS OpenSSL::Crypto nlohmann_json::nlohmann_json)
target_link_libraries(tailrace_kafka_auth PUBLIC rdkafka)  # Headers here and in the folders below include it.
tailrace_library(kafka/client USES base config connector kafka/auth LINKS OpenSSL::Crypto)
tailrace_library(kafka/topics USES base model config state connector kafka/auth kafka/client)
tailrace_library(kafka/sink USES base model config state connector kafka/auth kafka/client kafka/topics)
tailrace_library(kafka USES base config connector kafka/auth kafka/client kafka/topics kafka/sink)
