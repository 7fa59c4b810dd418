tailrace_library(config USES base model LINKS PkgConfig::uriparser ${RE2_LIBRARY})
tailrace_library(config/yaml USES base config LINKS PkgConfig::yaml)
