tailrace_library(format/json USES base model LINKS nlohmann_json::nlohmann_json)
tailrace_library(format/values USES base model config format/json)
tailrace_library(format/encodings USES base model connector format/json format/values
  LINKS nlohmann_json::nlohmann_json)
tailrace_library(format/layouts USES base model config format/json format/values format/encodings)
tailrace_library(format/keys USES base model state connector format/json format/values format/encodings format/layouts
  LINKS nlohmann_json::nlohmann_json)
tailrace_library(format USES base model connector format/json format/values format/encodings format/layouts format/keys
  LINKS nlohmann_json::nlohmann_json)
