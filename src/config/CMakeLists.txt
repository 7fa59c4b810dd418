tailrace_library(config USES base LINKS PkgConfig::yaml PkgConfig::re2)
