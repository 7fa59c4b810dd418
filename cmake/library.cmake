# tailrace_library(NAME [USES folder...] [LINKS library...])
#
# Makes the current folder the static library tailrace_NAME. Configuring fails if one of its files includes a
# header from a folder that USES does not name.
function(tailrace_library name)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.cpp *.h)
  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")

  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"")
    foreach(include IN LISTS includes)
      string(REGEX REPLACE "^#include \"([^/\"]+).*" "\\1" folder "${include}")
      if(NOT folder STREQUAL name AND NOT folder IN_LIST ARG_USES)
        message(FATAL_ERROR "${file} includes from ${folder}/, which ${name} does not name under USES")
      endif()
    endforeach()
  endforeach()

  list(TRANSFORM ARG_USES PREPEND tailrace_)
  add_library(tailrace_${name} STATIC ${files})
  set_target_properties(tailrace_${name} PROPERTIES LINKER_LANGUAGE CXX)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH parent)
  target_include_directories(tailrace_${name} PUBLIC ${parent})
  target_link_libraries(tailrace_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
endfunction()
