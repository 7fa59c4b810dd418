tailrace_library(config USES base model LINKS PkgConfig::yaml ${RE2_LIBRARY})
