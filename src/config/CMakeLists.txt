tailrace_library(config USES base LINKS PkgConfig::yaml ${RE2_LIBRARY})
