tailrace_library(ops USES base model config state connector routing metrics
  LINKS nlohmann_json::nlohmann_json PkgConfig::prometheus)

# The pages' files, each as a name and a string literal.
file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/page page/*.html page/*.css page/*.js)
set(entries "")
foreach(name IN LISTS names)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} text)
  string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "@entries@" @ONLY)
target_include_directories(tailrace_ops PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
