tailrace_library(registry USES base config format LINKS PkgConfig::httplib nlohmann_json::nlohmann_json)
