tailrace_library(import USES base config LINKS nlohmann_json::nlohmann_json PkgConfig::re2)
