set(shared base model config state connector)

tailrace_library(postgres/position USES ${shared})
tailrace_library(postgres/protocol USES ${shared} postgres/position)
tailrace_library(postgres/client USES ${shared} postgres/protocol LINKS PkgConfig::libpq)
tailrace_library(postgres/codec/values USES ${shared})
tailrace_library(postgres/codec USES ${shared} postgres/position postgres/protocol postgres/codec/values)
tailrace_library(postgres/catalog
  USES ${shared} postgres/position postgres/client postgres/codec/values postgres/codec
  LINKS nlohmann_json::nlohmann_json)
tailrace_library(postgres/publication USES ${shared} postgres/position postgres/client postgres/catalog)
tailrace_library(postgres/preflight
  USES ${shared} postgres/position postgres/client postgres/catalog postgres/publication)
tailrace_library(postgres/snapshot USES ${shared} postgres/client postgres/codec postgres/catalog)
tailrace_library(postgres/log
  USES ${shared} postgres/position postgres/protocol postgres/client postgres/codec postgres/catalog
    postgres/snapshot)
tailrace_library(postgres/backfill
  USES ${shared} postgres/client postgres/codec postgres/catalog postgres/publication postgres/preflight
    postgres/snapshot)
tailrace_library(postgres
  USES ${shared} postgres/client postgres/codec postgres/catalog postgres/publication postgres/preflight
    postgres/snapshot postgres/log postgres/backfill)
