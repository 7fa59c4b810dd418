# tailrace_library(FOLDER [USES folder...] [LINKS library...])
#
# Makes the files of FOLDER, which is named as in an #include, the static library tailrace_FOLDER, with "_" for
# "/". Configuring fails if one of them includes from a folder that USES does not name. USES can name only
# folders that were declared before, so there is no circle. A top-level folder comes after the subfolders
# that it uses, and before those that use it.
function(tailrace_library folder)
  cmake_parse_arguments(ARG "" "" "USES;LINKS" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH include_root)
  file(GLOB files CONFIGURE_DEPENDS ${include_root}/${folder}/*.cpp ${include_root}/${folder}/*.h)
  list(FILTER files EXCLUDE REGEX "/main\\.cpp$")

  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"")
    if(includes MATCHES "base/failpoint.h")
      list(APPEND with_failpoints ${file})
    endif()
    foreach(include IN LISTS includes)
      string(REGEX REPLACE "^#include \"(.*)/[^/]+\".*" "\\1" included "${include}")
      if(NOT included STREQUAL folder AND NOT included IN_LIST ARG_USES)
        message(FATAL_ERROR "${file} includes from ${included}/, which ${folder} does not name under USES")
      endif()
    endforeach()
  endforeach()

  string(REPLACE "/" "_" target tailrace_${folder})
  list(TRANSFORM ARG_USES REPLACE "/" "_")
  list(TRANSFORM ARG_USES PREPEND tailrace_)
  foreach(used IN LISTS ARG_USES)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${folder} uses ${used}, which must be declared before it")
    endif()
  endforeach()
  add_library(${target} STATIC ${files})
  set_property(GLOBAL APPEND PROPERTY TAILRACE_LIBRARIES ${target})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${target} PUBLIC ${include_root})
  target_link_libraries(${target} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})

  string(REGEX REPLACE "/.*" "" top_folder ${folder})
  if(NOT CMAKE_UNITY_BUILD)
    # Parsing headers is most of a file's cost. Those with failpoints stay apart: see tests/chaos.
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
    set_source_files_properties(${with_failpoints} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  elseif(TAILRACE_SANITIZE OR (folder MATCHES "/" AND TARGET tailrace_${top_folder}))
    # It is one unit. For the linter, that is only so for a subfolder that comes after its top-level folder.
  elseif(folder MATCHES "/")
    # The linter's build. It checks a top-level folder and its subfolders as one unit.
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    set(subfolder_files ${subfolder_files} ${files} PARENT_SCOPE)
    set(subfolder_links ${subfolder_links} ${ARG_USES} ${ARG_LINKS} PARENT_SCOPE)
  else()
    target_sources(${target} PRIVATE ${subfolder_files})
    target_link_libraries(${target} PRIVATE ${subfolder_links})
  endif()
endfunction()
