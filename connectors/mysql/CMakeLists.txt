set(shared base model config state connector)

# libmariadb, and the one header that its plugin API needs and that it does not install.
add_library(mariadb_with_plugins INTERFACE)
target_link_libraries(mariadb_with_plugins INTERFACE PkgConfig::mariadb)
target_include_directories(mariadb_with_plugins SYSTEM INTERFACE client/include)

tailrace_library(mysql/position USES ${shared})
tailrace_library(mysql/protocol USES ${shared} mysql/position LINKS PkgConfig::zlib PkgConfig::zstd)
tailrace_library(mysql/codec/values USES ${shared} mysql/protocol)
tailrace_library(mysql/codec USES ${shared} mysql/protocol mysql/codec/values)
tailrace_library(mysql/client
  USES ${shared} mysql/codec
  LINKS ${MYSQL_CONNECTOR_LIBRARY} mariadb_with_plugins)
tailrace_library(mysql/catalog
  USES ${shared} mysql/position mysql/protocol mysql/codec mysql/client LINKS nlohmann_json::nlohmann_json)
tailrace_library(mysql/log
  USES ${shared} mysql/position mysql/protocol mysql/codec/values mysql/codec mysql/client mysql/catalog
  LINKS PkgConfig::deflate)
tailrace_library(mysql/preflight USES ${shared} mysql/position mysql/codec mysql/client mysql/catalog mysql/log)
tailrace_library(mysql/snapshot
  USES ${shared} mysql/position mysql/protocol mysql/codec mysql/client mysql/catalog mysql/log)
tailrace_library(mysql/backfill
  USES ${shared} mysql/codec mysql/client mysql/catalog mysql/preflight mysql/snapshot)
tailrace_library(mysql
  USES ${shared} mysql/codec mysql/client mysql/catalog mysql/log mysql/preflight mysql/snapshot mysql/backfill)
