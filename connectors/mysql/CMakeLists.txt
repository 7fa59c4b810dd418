tailrace_library(mysql
  USES base model config transform pipeline
  LINKS ${MYSQL_CONNECTOR_LIBRARY} PkgConfig::mariadb OpenSSL::SSL PkgConfig::zlib PkgConfig::zstd ${CMAKE_DL_LIBS})
