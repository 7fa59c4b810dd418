tailrace_library(ops USES base model config state connector routing metrics
  LINKS nlohmann_json::nlohmann_json PkgConfig::prometheus)

# The page's files, each as a string literal.
foreach(name page.html page.css page.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} text)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
endforeach()
target_include_directories(tailrace_ops PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
