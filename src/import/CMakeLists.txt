tailrace_library(import USES base config LINKS nlohmann_json::nlohmann_json ${RE2_LIBRARY})
