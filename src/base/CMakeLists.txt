tailrace_library(base LINKS spdlog::spdlog nlohmann_json::nlohmann_json PkgConfig::xxhash OpenSSL::Crypto
  ${UNISTRING_LIBRARY})
target_link_libraries(tailrace_base PUBLIC fmt::fmt Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS TAILRACE_VERSION="${PROJECT_VERSION}" SKIP_UNITY_BUILD_INCLUSION ON)
