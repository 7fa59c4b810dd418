tailrace_library(nats/client USES base config state connector LINKS nlohmann_json::nlohmann_json)
target_link_libraries(tailrace_nats_client PUBLIC PkgConfig::nats)  # Its headers include the library's.
tailrace_library(nats/stream USES base model config connector nats/client)
tailrace_library(nats/state USES base state connector nats/client nats/stream LINKS nlohmann_json::nlohmann_json)
tailrace_library(nats/topics USES base config state connector nats/client nats/stream nats/state)
tailrace_library(nats/sink USES base config state connector nats/client nats/stream nats/state LINKS PkgConfig::zstd)
tailrace_library(nats USES base config state connector nats/client nats/stream nats/state nats/topics nats/sink)
