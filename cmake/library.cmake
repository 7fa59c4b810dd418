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
    if(includes MATCHES "base/failpoint.h")
      list(APPEND with_failpoints ${file})
    endif()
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
  if(NOT CMAKE_UNITY_BUILD)
    # Parsing headers is most of a file's cost. Those with failpoints stay apart: see tests/chaos.
    set_target_properties(tailrace_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
    set_source_files_properties(${with_failpoints} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH parent)
  target_include_directories(tailrace_${name} PUBLIC ${parent})
  target_link_libraries(tailrace_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
endfunction()
