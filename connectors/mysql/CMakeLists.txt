tailrace_library(mysql RECURSE
  USES base model config state connector
  LINKS ${MYSQL_CONNECTOR_LIBRARY} PkgConfig::mariadb OpenSSL::SSL PkgConfig::zlib PkgConfig::zstd ${CMAKE_DL_LIBS})
