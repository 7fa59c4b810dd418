tailrace_library(registry USES base config connector LINKS PkgConfig::httplib nlohmann_json::nlohmann_json)
