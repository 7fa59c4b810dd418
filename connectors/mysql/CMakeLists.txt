set(shared base model config state connector)

tailrace_library(mysql/position USES ${shared})
tailrace_library(mysql/protocol USES ${shared} mysql/position LINKS PkgConfig::zlib PkgConfig::zstd)
tailrace_library(mysql/codec USES ${shared} mysql/protocol)
tailrace_library(mysql/client
  USES ${shared} mysql/codec
  LINKS ${MYSQL_CONNECTOR_LIBRARY} PkgConfig::mariadb OpenSSL::SSL ${CMAKE_DL_LIBS})
tailrace_library(mysql/catalog USES ${shared} mysql/position mysql/codec mysql/client)
tailrace_library(mysql/log USES ${shared} mysql/position mysql/protocol mysql/codec mysql/client mysql/catalog)
tailrace_library(mysql/preflight USES ${shared} mysql/position mysql/codec mysql/client mysql/catalog mysql/log)
tailrace_library(mysql/snapshot USES ${shared} mysql/position mysql/codec mysql/client mysql/catalog)
tailrace_library(mysql/backfill
  USES ${shared} mysql/codec mysql/client mysql/catalog mysql/preflight mysql/snapshot)
tailrace_library(mysql
  USES ${shared} mysql/codec mysql/client mysql/log mysql/preflight mysql/snapshot mysql/backfill)
